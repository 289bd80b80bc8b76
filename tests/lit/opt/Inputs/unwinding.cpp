// Calls that are inlined at invokes, with clean-ups and handlers on both sides.
#include <cstdio>

struct Noisy {
  int id;
  ~Noisy() { std::printf("drop %d\n", id); }
};

static int inner(int x) {
  Noisy guard{x};
  if (x == 1) throw 1;
  if (x == 2) throw 2.0;
  if (x == 3) throw 'c';
  return x;
}

static int middle(int x) {
  Noisy guard{10 + x};
  try {
    return inner(x) + inner(x + 1);
  } catch (int) {
    return -1;
  }
}

int main() {
  for (int x = 0; x < 6; x++) {
    int stage = 0;
    try {
      stage = middle(x);
      stage += middle(x - 2);
    } catch (double) {
      stage += 100;
    } catch (...) {
      stage += 200;
    }
    std::printf("%d: %d\n", x, stage);
  }
}
