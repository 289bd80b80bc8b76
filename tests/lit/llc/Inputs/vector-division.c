// Exits with 1 at the first lane that differs from a division by a number that the compiler does not know.
typedef unsigned long long Word;

#define BY(T, BYTES, d) { \
    typedef T V __attribute__((vector_size(BYTES))); \
    volatile T divisor = (T)(d); \
    volatile V kept; \
    V v; \
    __builtin_memcpy(&v, words, BYTES); \
    kept = v / (T)(d); \
    V quotient = kept; \
    kept = v; \
    kept = kept % (T)(d); \
    V rest = kept; \
    faults += differs_##T((T *)words, (T *)&quotient, (T *)&rest, divisor, BYTES / sizeof(T)); \
}

#define CHECKS(T) \
    __attribute__((noinline)) static int differs_##T(T *all, T *quotient, T *rest, T divisor, int count) { \
        while (count--) \
            if (quotient[count] != (T)(all[count] / divisor) || rest[count] != (T)(all[count] % divisor)) return 1; \
        return 0; \
    } \
    __attribute__((noinline)) static int check_##T(Word *words) { \
        const Word top = (Word)1 << (8 * sizeof(T) - 1); \
        int faults = 0; \
        BY(T, 16, 2) BY(T, 16, 3) BY(T, 16, 7) BY(T, 16, 14) BY(T, 16, 64) BY(T, 16, 100) BY(T, 16, -4) BY(T, 16, -7) \
        BY(T, 16, 641) BY(T, 16, top) BY(T, 16, top - 1) BY(T, 16, top + 1) BY(T, 32, 10) BY(T, 32, 8) BY(T, 8, 4) \
        return faults; \
    }

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
CHECKS(i8) CHECKS(u8) CHECKS(i16) CHECKS(u16) CHECKS(i32) CHECKS(u32) CHECKS(i64) CHECKS(Word)

typedef int Ints __attribute__((vector_size(16)));
Ints stays_whole(Ints a, Ints b) { return a / 4 + b % 1000; }

int main(void) {
    Word state = 1;
    for (int round = 0; round < 3000; round++) {
        Word words[4];
        for (int at = 0; at < 4; at++) {
            state = state * 6364136223846793005 + 1442695040888963407;
            words[at] = state ^ state >> 29;
        }
        // The ends of each lane's range, and their neighbours.
        static const Word edges[] = {0x8000000000000000, 0x8000000080000000, 0x8000800080008000, 0x8080808080808080, 0};
        if (round < 5) words[0] = edges[round], words[1] = ~edges[round];
        if (check_i8(words) + check_u8(words) + check_i16(words) + check_u16(words) + check_i32(words) + check_u32(words)
            + check_i64(words) + check_Word(words))
            return 1;
    }
    return 0;
}
