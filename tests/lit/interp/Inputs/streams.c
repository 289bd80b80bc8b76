/* Reads formatted text, and moves about in a file whose path is the first argument. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int parse(const char *text, const char *format, ...) {
  va_list list;
  va_start(list, format);
  int count = vsscanf(text, format, list);
  va_end(list);
  return count;
}

int main(int count, char **words) {
  int a = 0, b = 0, used = 0;
  short small = 0;
  long long wide = 0;
  float single = 0;
  double precise = 0;
  long double extended = 0;
  char word[16] = "", set[16] = "", letter = 0;

  count = sscanf(" -12,0x1f 077z", "%d,%i %ho%c%n", &a, &b, &small, &letter, &used);
  printf("%d: %d %d %d %c %d\n", count, a, b, small, letter, used);
  count = parse("12345 % 1.5e2x -inf 0x1p-2 -99999999999", "%2d%*d%%%fx%lg%Lf%lld", &a, &single, &precise, &extended, &wide);
  printf("%d: %d %g %g %g %lld\n", count, a, single, precise, (double)extended, wide);
  count = sscanf("abcdef]-9;x", "%3s%[]a-f-]%*[^;];%c", word, set, &letter);
  printf("%d: %s %s %c\n", count, word, set, letter);
  printf("%d %d ", sscanf("  ", "%d", &a), sscanf("x", "%d", &a));
  printf("%d %d %d\n", sscanf("1", "%d %d", &a, &b), sscanf("", "x"), sscanf("y", "x"));
  while (scanf("%15s %d", word, &a) == 2) printf("%s=%d\n", word, a);
  printf("%d\n", feof(stdin) != 0);

  FILE *file = fopen(words[1], "w+");
  fputs("17 apples\nand a rather longer second line", file);
  printf("%ld ", ftell(file));
  rewind(file);
  count = fscanf(file, "%d", &a);
  printf("%d %d %ld\n", count, a, ftell(file));
  char *line = NULL;
  size_t room = 0;
  for (long length; (length = getline(&line, &room, file)) >= 0;) printf("%ld [%s]\n", length, line);
  clearerr(file);
  printf("%d ", feof(file));
  fseek(file, -4, SEEK_END);
  ungetc(getc(file), file);
  fseek(file, 1, SEEK_CUR);
  printf("%c ", getc_unlocked(file));
  printf("%d\n", fseek(file, -1, SEEK_SET));
  fclose(file);
  printf("%d ", remove(words[1]));
  printf("%d\n", remove(words[1]));
  fflush(stdout);
  perror("again");
  free(line);

  char *rest;
  asprintf(&line, ",a,,b c;%d,", 7);
  for (char *part = strtok(line, ","); part; part = strtok(NULL, ",;")) printf("<%s>", strtok_r(part, " ", &rest));
  free(line);
  puts("");
}
