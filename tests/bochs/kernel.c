// Just enough of Linux for one static program that prints. It lives in the ROM, so its variables have a fixed place.
#include <elf.h>
#include <stdint.h>
#include <sys/syscall.h>

enum { PROGRAM = 0x4000000, STACK = 0x3f00000, HEAP = 0x2000000, MAPPINGS = 0x5000000, CONSOLE = 0xe9, POWER = 0x8900 };

struct state {
  uint64_t heap_end, mappings_end, gates[64];
  void (*handler)(int);
};
#define STATE ((volatile struct state *)0x8000)

static void put(uint16_t port, const char *text) {
  for (; *text; text++) __asm__ volatile("outb %0, %1" : : "a"(*text), "d"(port));
}

// In hexadecimal and framed, since the emulator writes to the same place.
static long report(const char *start, const unsigned char *bytes, long count) {
  put(CONSOLE, start);
  for (long at = 0; at < count; at++)
    put(CONSOLE, (char[]){"0123456789abcdef"[bytes[at] >> 4], "0123456789abcdef"[bytes[at] & 15], 0});
  put(CONSOLE, "\n");
  return count;
}

static void end(unsigned char status) {
  report("\nstatus ", &status, 1);
  for (;;) put(POWER, "Shutdown");
}

// The program's last signal handler gets every fault, and must not return.
__attribute__((force_align_arg_pointer)) static void on_fault(void) {
  if (STATE->handler) STATE->handler(4);
  end(132);
}

long system_call(long first, long second, long third, long number) {
  switch (number) {
  case SYS_write: return report("\noutput ", (void *)second, third);
  case SYS_exit:
  case SYS_exit_group: end(first);
  case SYS_brk: return STATE->heap_end = first ? first : STATE->heap_end;
  case SYS_mmap: return (STATE->mappings_end += (second + 4095) & -4096) - ((second + 4095) & -4096);
  case SYS_arch_prctl: __asm__ volatile("wrfsbase %0" : : "r"(second)); return 0;
  case SYS_rt_sigaction: STATE->handler = second ? *(void **)second : STATE->handler; return 0;
  case SYS_tgkill: end(134);
  case SYS_futex:
  case SYS_mprotect:
  case SYS_munmap:
  case SYS_rt_sigprocmask: return 0;
  default: return -38;
  }
}

void run(void) {
  const Elf64_Ehdr *file = (void *)PROGRAM;
  const Elf64_Phdr *parts = (void *)(PROGRAM + file->e_phoff);
  for (const Elf64_Phdr *part = parts; part < parts + file->e_phnum; part++) {
    uint64_t to = part->p_vaddr, from = PROGRAM + part->p_offset, count = part->p_type == PT_LOAD ? part->p_filesz : 0;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
  }
  STATE->heap_end = HEAP, STATE->mappings_end = MAPPINGS;
  for (uint64_t at = 0, code = (uint64_t)on_fault; at < 64; at += 2)
    STATE->gates[at] = (code & 0xffff) | 8 << 16 | 0x8eul << 40 | code >> 16 << 48;
  struct __attribute__((packed)) { uint16_t limit; volatile void *start; } gates = {511, STATE->gates};
  __asm__ volatile("lidt %0" : : "m"(gates));
  uint64_t words[] = {1, (uint64_t) "program", 0, 0, AT_PHDR, (uint64_t)parts, AT_PHNUM, file->e_phnum,
                      AT_PAGESZ, 4096, AT_RANDOM, PROGRAM, AT_NULL};
  for (unsigned at = 0; at < sizeof words / 8; at++) ((volatile uint64_t *)STACK)[at] = words[at];
  __asm__ volatile("movq %0, %%rsp; jmpq *%1" : : "i"(STACK), "a"(file->e_entry), "d"(0));
}
