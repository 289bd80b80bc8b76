/* Loops of many shapes, run at every length and overlap near their edge cases. It prints a checksum for each. */
#include <stdio.h>
#include <string.h>

#define KEEP __attribute__((noinline))
enum { SIZE = 400 };
static int ints[SIZE];
static unsigned char bytes[SIZE];
static double reals[SIZE];
struct pair { int first; short second; char name[10]; };

KEEP int add_to(int *a, int *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i] ^ i; return 0; }
KEEP int scale(int *a, int *b, int n) { for (unsigned i = 0; i < (unsigned)n; i++) a[i] = a[i] / 3 + *b; return 0; }
KEEP int walk(int *a, int *b, int n) { for (int *end = a + n; a != end;) *a++ = *b++ & 0xfff; return 0; }
KEEP int copy(int *a, int *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i]; return 0; }
KEEP int copy_out(int *a, int *b, int n) { for (int i = 1; i <= n; i++) bytes[i] = bytes[i - 1] + 1; return *a + *b; }
KEEP int clear(int *a, int *b, int n) { for (int i = 2; i <= n; i++) a[i] = -1; return *b; }
KEEP int clear_down(int *a, int *b, int n) { while (n-- > 0) *a++ = 0; return *b + n; }
KEEP int widen(int *a, int *b, int n) { unsigned char *c = (void *)b; for (int i = 0; i < n; i++) a[i] = c[i] * 3; return 0; }
KEEP int total(int *a, int *b, int n) { int s = 7; for (int i = 0; i < n; i++) s += a[i] % 100, s -= b[i] & 7; return s; }
KEEP int largest(int *a, int *b, int n) { int m = *b; for (int i = 0; i < n; i++) m = a[i] > m ? a[i] : m; return m; }
KEEP int backward(int *a, int *b, int n) { for (int i = n - 1; i >= 0; i--) a[i] = b[i + 1] & 0xff; return 0; }
KEEP int slide(int *a, int *b, int n) { short *p = (short *)a + ++n; do { --p; *p = *p > n ? *p - n : 0; } while (--n); return *b; }
KEEP int strided(int *a, int *b, int n) { int i; for (i = 1; i < n; i += 3) ; return i + *a + *b; }
KEEP int falling(int *a, int *b, int n) { int i; for (i = n; i >= 5; i -= 4) ; return i + *a + *b; }
KEEP int in_memory(int *a, int *b, int n) { for (int i = 0; i < n; i++) if (i & 1) *a += b[i] & 3; return *a; }
KEEP int switched(int *a, int *b, int n) { for (int i = 0; i < n; i++) if (n & 2) a[i]++; else b[i] -= 2; return 0; }
KEEP int searched(int *a, int *b, int n) { int i; for (i = 0; i < 6; i++) if (a[i] % 7 == n % 7) break; return i + b[i]; }
KEEP int wrapping(int *a, int *b, int n) { int s = 0; for (unsigned char i = 250; i != (n & 7); i++) s += a[i & 31] & b[0]; return s; }
KEEP int mixed(int *a, int *b, int n) { for (int i = 0; i < n; i++) reals[i] = a[i] * 0.5 + b[i]; return (int)reals[n / 2]; }
KEEP int nested(int *a, int *b, int n) { for (int i = 0; i < n; i++) for (int j = 0; j < 3; j++) a[i + j] ^= b[j]; return 0; }
KEEP int reverse(int *a, int *b, int n) { for (int i = 0; i < n; i++) a[i] = b[n - 1 - i]; return 0; }
KEEP int reverse_into(int *a, int *b, int n) { for (int i = 0; i < n; i++) a[n - i] = b[i] + i; return 0; }
#define SMALL(name, T, ...) KEEP int name(int *a, int *b, int n) { T *p = (T *)a, *q = (T *)b; \
  for (int i = 0; i < n; i++) { int x = q[i], y = q[i + 1], v = __VA_ARGS__; p[i] = v; } return 0; }
SMALL(blur, unsigned char, (x + 2 * y + 2) >> 2)
SMALL(too_wide, unsigned char, (x * y * 3) >> 9)
SMALL(distance, signed char, x > y ? (x - y) / 3 : __builtin_abs(x * 256) >> 9)
SMALL(limit, short, x >> 1 < 0 ? 0 : x >> 1 > 255 ? 255 : x >> 1)
SMALL(overflowing, short, (x + y) >> 1)
SMALL(unequal, short, x == (unsigned short)y ? n : x + n)
SMALL(saturated, unsigned char, x + y > 255 ? 255 : x + y)
SMALL(floored, unsigned short, x > y ? x - y : 0)
SMALL(halfway, unsigned char, (x + y + 1) >> 1)
#define OVER(name, T, start, step, result) KEEP int name(int *a, int *b, int n) { T *p = (T *)a, *q = (T *)b; \
  start; for (int i = 0; i < n; i++) { step; } return result; }
#define BOTH(...) __VA_ARGS__
OVER(gray, unsigned char, , p[i] = (q[3 * i] * 77 + q[3 * i + 1] * 150 + q[3 * i + 2] * 29) >> 8, 0)
OVER(every_other, int, , p[i] = q[2 * i] + 1, 0)
OVER(zipped, short, , p[2 * i] = q[i]; p[2 * i + 1] = ~q[i], 0)
OVER(swapped, int, , int t = p[2 * i]; p[2 * i] = p[2 * i + 1] ^ *q; p[2 * i + 1] = t, 0)
OVER(rgba, unsigned, unsigned t = n & 3, p[4 * i] ^= q[4 * i] * t; p[4 * i + 1] ^= q[4 * i + 1] * t; p[4 * i + 2] ^= q[4 * i + 2] * t; p[4 * i + 3] ^= q[4 * i + 3] * t, 0)
OVER(tinted, short, short t = n, p[3 * i] = q[3 * i] ^ 5; p[3 * i + 1] = q[3 * i + 1] ^ t; p[3 * i + 2] = q[3 * i + 2] ^ 9, 0)
OVER(crossed, int, , int x = q[2 * i]; int y = q[2 * i + 1]; p[2 * i] = y + i; p[2 * i + 1] = x + i, 0)
OVER(to_reals, unsigned char, , reals[2 * i] = p[2 * i] * 0.5; reals[2 * i + 1] = p[2 * i + 1] * 0.25, reals[n] * 4)
OVER(around, int, , p[i] = (q[i - 1] + q[i] * 2 + q[i + 1] + q[i + n]) & 0xfff, 0)
OVER(differences, unsigned char, int s = 0, s += __builtin_abs(p[i] - q[i]), s)
OVER(products, short, unsigned s = 1, s += p[i] * q[i], s)
OVER(wide_products, unsigned, unsigned long s = 0, s += (unsigned long)p[i] * q[i], s >> 29)
OVER(least_at, int, int at = -1; int least = *q, if (p[i] % 16 < least) BOTH(least = p[i] % 16, at = i), at * 99 + least)
OVER(last_above, int, int at = -7, if (p[i] > q[i]) at = i, at)
OVER(any_equal, int, int seen = 3, if ((p[i] & 31) == (*q & 31)) seen = 9, seen)
OVER(some_summed, int, int s = 0, if (p[i] > 0) s += p[i] & *q, s)
OVER(deltas, int, int last = 5, int now = q[i]; p[i] = (now - last) & 0xfff; last = now, last)
OVER(prefix, int, , p[i + 1] = (p[i] + q[i]) & 0xfff, 0)
OVER(far_behind, int, , p[i + 4] = (p[i] * 3) & 0xfff, *q)
OVER(either_side, int, , if (q[i] & 1) p[i] = q[i] >> 1; else p[i] = i, 0)
OVER(only_some, int, , if (q[i] > 100) p[i] = 1, 0)
OVER(some_loaded, int, int s = 0, if (q[i] & 2) s += p[i] % 64; else if (q[i] & 4) p[i] = i, s)
OVER(some_falling, int, , if (q[i] & 2) p[80 - i] = p[80 - i] / 2 + 1, 0)
OVER(byte_sum, unsigned char, unsigned long s = 7, s += p[i], s)
OVER(short_sum, unsigned char, unsigned short s = 65000, s += __builtin_abs(p[i] - *q), s)
OVER(triangle, int, unsigned s = *p, s += i * 3 + *q, s)
OVER(checked, int, int s = 0, if (i >= (*q & 63)) return -s; s += p[i], s)
OVER(window, int, BOTH(int k[3] = {1, -2, 3}), int s = 0; for (int j = 0; j < 3; j++) s += k[j] * q[i + j]; p[i] = s & 0xff, 0)
KEEP int side_by_side(int *a, int *b, int n) {
  int w = b[0] + n, x = b[1] + n, y = b[2] + n, z = b[3] + n;
  a[0] = w ^ 1, a[1] = x ^ 2, a[2] = y ^ 3, a[3] = z ^ 4;
  a[4] = b[4] >> 1, a[5] = b[5] >> 1, a[6] = b[6] >> 1, a[7] = b[7] >> 1;
  return y;
}
static void restricted(int *restrict to, const int *restrict from, int n) { for (int i = 0; i < n; i++) to[i] = from[i] + *from; }
KEEP int in_turns(int *a, int *b, int n) {
  int *sides[] = {a, a + 200};
  for (int round = 0; round < (*b & 3); round++) restricted(sides[round & 1], sides[~round & 1], n);
  return 0;
}
static struct pair turned(struct pair p) { p.first += p.second; p.name[3] = p.first; return p; }
KEEP int by_value(int *a, int *b, int n) { struct pair p = {*a, n, "name"}, q = turned(p); return p.first + q.name[3] + q.name[*b & 7]; }
KEEP int classify(int *a, int *b, int n) {
  switch (n) { case 1: return 5; case 2: return 9; case 4: return -1; case 5: case 7: return 3; case 8: return 0; default: return 2; }
}

int main(void) {
  int (*all[])(int *, int *, int) = {add_to, scale, walk, copy, copy_out, clear, clear_down, widen, total, largest, backward,
    slide, strided, falling, in_memory, switched, searched, wrapping, mixed, nested, by_value, classify, reverse,
    reverse_into, blur, too_wide, distance, limit, overflowing, unequal, saturated, floored, halfway, gray, every_other,
    zipped, swapped, rgba, tinted, crossed, to_reals, around,
    differences, products, wide_products, least_at, last_above, any_equal, some_summed, deltas, prefix,
    far_behind, either_side, only_some, some_loaded, some_falling, byte_sum, short_sum,
    triangle, checked, window, side_by_side, in_turns};
  int lengths[] = {0, 1, 2, 4, 5, 7, 8, 9, 10, 16, 17, 18, 33, 34, 70}, gaps[] = {-9, -8, -7, -1, 0, 1, 7, 8, 80};
  for (unsigned which = 0; which < sizeof all / sizeof *all; which++) {
    unsigned sum = 0;
    for (unsigned length = 0; length < sizeof lengths / sizeof *lengths; length++)
      for (unsigned gap = 0; gap < sizeof gaps / sizeof *gaps; gap++) {
        for (int i = 0; i < SIZE; i++) ints[i] = i * 7919 % 1009 - 300;
        sum = sum * 31 + all[which](ints + 10, ints + 10 + gaps[gap], lengths[length]);
        for (int i = 0; i < SIZE; i++) sum = sum * 31 + ints[i] + bytes[i];
      }
    printf("%u: %u\n", which, sum);
  }
}
