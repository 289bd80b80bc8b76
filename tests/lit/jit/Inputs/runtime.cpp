// What a C++ program expects of its loader.
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <pthread.h>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

struct Noisy {
  const char *name;
  Noisy(const char *name) : name(name) { std::printf("make %s\n", name); }
  ~Noisy() { std::printf("drop %s\n", name); }
};

Noisy global("global");
__attribute__((constructor(300))) static void second() { std::puts("constructor 300"); }
__attribute__((constructor(200))) static void first() { std::puts("constructor 200"); }
__attribute__((destructor(200))) static void last() { std::puts("destructor 200"); }
__attribute__((destructor)) static void early() { std::puts("destructor"); }

thread_local int counter = 40;
alignas(256) thread_local char zeros[1000];
alignas(16384) char aligned[3] = {1};
static pthread_key_t key;

static int chosen() { return 77; }
extern "C" int (*choose())() { return chosen; }
extern "C" int indirect() __attribute__((ifunc("choose")));
extern "C" int nowhere() __attribute__((weak));

__attribute__((section("numbers"), used)) int one = 1, two = 2;
extern "C" int __start_numbers[], __stop_numbers[];

static unsigned long misalignment(void *address, unsigned long align) {
  volatile unsigned long bits = (unsigned long)address;
  return bits % align;
}

static void work(int step) {
  thread_local Noisy own("thread-local");
  counter += step;
  std::printf("thread %d %d %lu\n", counter, zeros[999]++, misalignment(zeros, 256));
  pthread_setspecific(key, &key);
  try {
    std::vector<int>().at(step);
  } catch (const std::out_of_range &) {
    std::puts("caught from the library");
  }
}

int main(int count, char **arguments) {
  if (count > 1 && arguments[1] == std::string("throw"))
    throw std::runtime_error("nobody catches this");
  std::atexit([] { std::puts("atexit"); });
  counter = 5;
  pthread_key_create(&key, [](void *) { std::printf("key sees %d\n", counter); });
  for (int step = 1; step < 3; step++)
    std::thread(work, step).join();
  // This passes its function through the library's own thread-local variables.
  std::once_flag once;
  std::call_once(once, [] { std::puts("once"); });
  try {
    Noisy local("local");
    throw 7;
  } catch (int number) {
    std::cout << number << ' ' << counter << ' ' << indirect() << ' ' << !nowhere << ' ' << arguments[1] << ' '
              << __stop_numbers - __start_numbers << ' ' << misalignment(aligned, 16384) << std::endl;
  }
}
