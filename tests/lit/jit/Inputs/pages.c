// Prints the protection of its own code, constants and variables, and counts the writable and executable mappings.
#include <stdio.h>
#include <string.h>

const int constant = 1;
int variable = 2;
int *const relocated = &variable;

int main(void) {
  const void *places[] = {(void *)main, &constant, &relocated, &variable};
  int both = 0;
  for (int index = 0; index < 4; index++) {
    char line[4096], mode[5];
    unsigned long start, end, place = (unsigned long)places[index];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps) && sscanf(line, "%lx-%lx %4s", &start, &end, mode) == 3) {
      both += strstr(mode, "wx") != NULL;
      if (start <= place && place < end)
        printf("%s ", mode);
    }
  }
  printf("%d\n", both);
}
