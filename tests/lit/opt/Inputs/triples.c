/* Loops that load and store records of three fields. It prints a checksum. */
#include <stdio.h>

#define TURN(name, T) __attribute__((noinline)) void name(T *p, T key, int n) { \
  for (int i = 0; i < n; i++) { T first = p[3 * i]; p[3 * i] = p[3 * i + 1] ^ key; p[3 * i + 1] = ~p[3 * i + 2]; p[3 * i + 2] = first; } }
TURN(bytes, unsigned char)
TURN(shorts, unsigned short)

int main(void) {
  static unsigned short all[500];
  unsigned sum = 0;
  for (int n = 0; n < 160; n += 13) {
    for (int i = 0; i < 500; i++) all[i] = i * 7919;
    bytes((unsigned char *)all, 0x35, n);
    shorts(all, 0x1234, n);
    for (int i = 0; i < 500; i++) sum = sum * 31 + all[i];
  }
  printf("%u\n", sum);
}
