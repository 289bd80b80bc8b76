/* Uses the C library through its real headers. The output is the same on every target. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pair { long long key; double value; };
struct big { int words[9]; };
struct flags { unsigned low : 3, high : 9; };

static jmp_buf escape;
static volatile double numbers[] = {0, 0.5, 2.5, -1e-5, 123456.789, 9.9999996, 1e100, 5e-324};

static void say(const char *format, ...) {
  va_list list;
  va_start(list, format);
  vfprintf(stdout, format, list);
  va_end(list);
}

static double total(int count, ...) {
  va_list list, copy;
  double sum = 0;
  va_start(list, count);
  va_copy(copy, list);
  while (count--) {
    sum += va_arg(copy, int);
    sum += va_arg(copy, struct pair).value;
    sum += va_arg(copy, struct big).words[8];
    sum += va_arg(copy, long double);
  }
  va_end(copy);
  va_end(list);
  return sum;
}

static int by_text(const void *left, const void *right) { return strcmp(*(char **)left, *(char **)right); }
static int give_up(const void *left, const void *right) { longjmp(escape, 7); }
static void last_words(void) { puts("exit"); }
__attribute__((constructor)) static void first_words(void) { atexit(last_words); }

int main(int count, char **words) {
  for (int i = 0; i < 8; i++) {
    double x = numbers[i];
    say("%.0f|%+9.2e|%g|%#.3G|%-8.17g|%a|%.3f\n", x, x, x, x, x, x, fmod(sqrt(fabs(x)), 7) + floor(-x / 1e99));
  }
  say("%5d|%-5d|%05d|%+.3d|%#x|%#o|%hhu|%lld|%*s|%.2s|%c%%\n", 1, 2, -3, 4, 255, 8, 257, -(1LL << 40), 4, "ab", "xyz", 'q');
  printf("%g\n", total(1, 1, (struct pair){2, 0.5}, (struct big){.words[8] = 10}, 100.0L));

  char *end, text[8];
  printf("%d %s ", snprintf(text, sizeof text, "%s", words[1]), text);
  printf("%ld %g ", strtol(" -0x1fz", &end, 0), strtod("1.5e3x", 0));
  strtoll("99999999999999999999", 0, 10);
  printf("%s %d %d %c\n", end, errno == ERANGE, isalpha(*end) && !isdigit(*end), toupper(*end));

  qsort(words + 1, count - 1, sizeof *words, by_text);
  char *joined = strdup("");
  for (int i = 1; i < count; i++) joined = strcat(realloc(joined, strlen(joined) + strlen(words[i]) + 1), words[i]);
  printf("%s %s %s\n", joined, strrchr(joined, 'e'), strstr(joined, words[2]));
  free(joined);

  struct flags flags;
  flags.high = count;
  if (flags.high == 4 && fgets(text, sizeof text, stdin)) fputs(text, stdout);
  if (setjmp(escape) == 0) qsort(words, count, sizeof *words, give_up);
  static void *const places[] = {&&even, &&odd};
  goto *places[count % 2];
odd:
  return 1;
even:
  exit(0);
}
