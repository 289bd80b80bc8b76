// Stops at each instruction of the section "stepped" that runs, and unwinds from there to the frame of `drive`. That
// frame must look as it did at the first stop.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unwind.h>

extern unsigned char __start_stepped[], __stop_stepped[];
long common(long), special(long) __attribute__((weak));

#ifdef __x86_64__
static const int saved[] = {3, 6, 12, 13, 14, 15};
#else
static const int saved[] = {6, 7, 8, 9, 10, 11, 12, 13, 15};
#endif
enum { SAVED = sizeof saved / sizeof *saved };
struct frame { _Unwind_Word address, registers[SAVED]; };

static struct frame first;
static int stops, lost;
static void drive(long (*)(long), long);

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *found) {
  if (_Unwind_GetRegionStart(context) != (_Unwind_Ptr)drive) return _URC_NO_REASON;
  struct frame *frame = found;
  frame->address = _Unwind_GetCFA(context);
  for (int index = 0; index < SAVED; index++) frame->registers[index] = _Unwind_GetGR(context, saved[index]);
  return _URC_END_OF_STACK;
}

static void stop(unsigned char *at) {
  struct frame now = {0};
  _Unwind_Backtrace(visit, &now);
  if (!first.address) first = now;
  stops++;
  if (!now.address || memcmp(&now, &first, sizeof now)) lost++, printf("lost at +%#tx\n", at - __start_stepped);
}

#ifdef __x86_64__
// The processor traps after each instruction while a flag is set.
static void on_signal(int signal, siginfo_t *info, void *context) {
  unsigned char *at = (unsigned char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  if (at >= __start_stepped && at < __stop_stepped) stop(at);
}
static void arm(int is_on) {
  __builtin_ia32_writeeflags_u64(is_on ? __builtin_ia32_readeflags_u64() | 0x100 : __builtin_ia32_readeflags_u64() & ~0x100);
}
#else
// Each instruction is made illegal, and put back when it is reached. Its length is in its first two bits.
static unsigned char original[1 << 16];
static void on_signal(int signal, siginfo_t *info, void *context) {
  unsigned char *at = info->si_addr;
  memcpy(at, original + (at - __start_stepped), 2);
  stop(at);
  ((ucontext_t *)context)->uc_mcontext.psw.addr = (unsigned long)at;
}
static void arm(int is_on) {
  size_t size = __stop_stepped - __start_stepped, before = (size_t)__start_stepped % 4096;
  mprotect(__start_stepped - before, before + size, PROT_READ | PROT_WRITE | PROT_EXEC);
  memcpy(is_on ? original : __start_stepped, is_on ? __start_stepped : original, size);
  for (size_t at = 0; is_on && at < size; at += (int[]){2, 4, 4, 6}[original[at] >> 6]) memset(__start_stepped + at, 0, 2);
}
#endif

__attribute__((noinline, noclone)) static void drive(long (*function)(long), long argument) {
  first.address = 0;
  arm(1);
  function(argument);
  arm(0);
}

int main(void) {
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, 0), sigaction(SIGILL, &action, 0);
  drive(common, 0), drive(common, 2);
  if (special) drive(special, 1);
  printf("%d stops, %d lost\n", stops, lost);
}
