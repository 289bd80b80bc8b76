extern "C" int printf(const char *, ...);
#define OPAQUE __attribute__((noinline))

static void *volatile seen[3];
OPAQUE static void note(int index, void *address) { seen[index] = address; }
static unsigned long at(int index) { return (unsigned long)seen[index]; }

OPAQUE static void scopes() {
  char outer[64];
  note(0, outer);
  { char first[200]; note(1, first); }
  { char second[100]; note(2, second); }
  // Slots that count downwards share their top or their bottom.
  printf("disjoint slots are shared: %d\n", at(2) >= at(1) && at(2) < at(1) + 200);
  printf("nested slots are apart: %d\n", at(0) + 64 <= at(1) || at(1) + 200 <= at(0));
}

OPAQUE static void protected_order() {
  long scalar;
  char small[3], large[40];
  note(0, &scalar), note(1, small), note(2, large);
  printf("large above small above scalar: %d\n", at(0) < at(1) && at(1) < at(2));
}

static volatile long one = 1;
OPAQUE static void fail() { if (one) throw 0; }

OPAQUE static void across_invoke() {
  long a = one, b = a + one, c = b + one, d = c + one, e = d + one, f = e + one, g = f + one, h = g + one;
  try { fail(); } catch (...) { printf("caught with %ld %ld %ld %ld %ld %ld %ld %ld\n", a, b, c, d, e, f, g, h); }
}

// Two registers on x86-64 and Thumb.
#if __SIZEOF_POINTER__ == 8 && !defined(__s390x__)
typedef unsigned __int128 Pair;
#else
typedef unsigned long long Pair;
#endif
static Pair step(unsigned);
static Pair (*volatile next_step)(unsigned) = step;
static Pair last(unsigned done) { return Pair(done) << 4 * sizeof(Pair) | 7; }
static Pair step(unsigned done) {
  Pair (*more)(unsigned) = next_step;
  return (done == 4999999 ? last : more)(done + 1);
}

static void *buffer[5];
static volatile double half = 0.5;
OPAQUE static void jump() { __builtin_longjmp(buffer, 1); }

OPAQUE static void come_back() {
  long kept = 40 + one;
  double also = 2 + half;
  if (__builtin_setjmp(buffer) == 0) jump();
  printf("jumped back with %ld %.1f\n", kept, also);
}

int main() {
  scopes(), protected_order(), across_invoke();
  Pair steps = next_step(0);
  printf("steps: %u %u\n", unsigned(steps >> 4 * sizeof(Pair)), unsigned(steps));
  come_back();
}
