// Each function tries one thing that splitting a coroutine can get wrong. Frames are spoiled when they are freed.
#include <coroutine>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#define CHECK(condition) ((condition) ? void() : (std::printf("line %d fails\n", __LINE__), std::exit(1)))

static int frames, objects;

struct Counted {
    Counted() { objects++; }
    Counted(const Counted &) { objects++; }
    ~Counted() { objects--; }
};

struct Spoiling {
    static void *operator new(std::size_t size) { return frames++, std::memset(std::malloc(size), 0x55, size); }
    static void operator delete(void *frame, std::size_t size) {
        for (std::size_t at = 0; at < size; at++) static_cast<volatile char *>(frame)[at] = 0x77;
        frames--, std::free(frame);
    }
};

struct Task {
    struct promise_type : Spoiling {
        long value = 0;
        std::coroutine_handle<> next = std::noop_coroutine();
        struct Finish : std::suspend_always {
            auto await_suspend(std::coroutine_handle<promise_type> own) noexcept { return own.promise().next; }
        };
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        Finish final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(long given) { return value = given, std::suspend_always(); }
        void return_value(long given) { value = given; }
        void unhandled_exception() { throw; }
    };
    std::coroutine_handle<promise_type> handle;
    ~Task() { handle.destroy(); }
    long step() { return handle.resume(), handle.promise().value; }
    bool await_ready() { return false; }
    auto await_suspend(std::coroutine_handle<> waiter) { return handle.promise().next = waiter, handle; }
    long await_resume() { return handle.promise().value; }
};

// It runs at once and frees itself, before its result is returned.
struct Eager {
    struct promise_type : Spoiling {
        Eager get_return_object() { return {{1, 2, 3, 4}}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { throw; }
    };
    long numbers[4];
};

struct Large { long numbers[9]; };

Task keeps_everything(Large large, double half, Counted) {
    alignas(128) char aligned[3] = {1, 2, 3};
    char *volatile pointer = aligned;
    long double wide = half;
    for (int round = 0; round < 3; round++) {
        CHECK(reinterpret_cast<std::uintptr_t>(pointer) % 128 == 0);
        co_yield large.numbers[8] + pointer[round] + long(wide += half);
    }
    co_return -1;
}

Task leaf(long number) { co_return number; }

Task transfers(long count) {
    long sum = 0;
    while (count--) sum += count * co_await leaf(2) - co_await leaf(count);
    co_return sum;
}

Task throws() {
    Counted counted;
    try {
        co_yield 1;
        throw 2;
    } catch (int) {
    }
    co_yield 3;
    throw 4;
}

struct Declines : std::suspend_always {
    bool await_suspend(std::coroutine_handle<>) { return false; }
};
struct Fails : std::suspend_always {
    std::coroutine_handle<> await_suspend(std::coroutine_handle<>) { throw 5; }
};
// The frame is gone before `await_suspend` returns.
struct Elsewhere : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) { std::thread(handle).join(); }
};

Eager awaits_oddly(int &progress) {
    Counted counted;
    co_await Declines();
    progress++;
    try {
        co_await Fails();
    } catch (int thrown) {
        progress += thrown;
    }
    co_await Elsewhere();
    progress *= 10;
}

Eager transfers_from_the_ramp(long &result) { result = co_await leaf(7); }

Eager never_suspends() { co_return; }

int main() {
    {
        Task task = keeps_everything({{0, 0, 0, 0, 0, 0, 0, 0, 100}}, 0.5, {}), abandoned = throws();
        CHECK(task.step() == 102 && task.step() == 103 && task.step() == 105 && !task.handle.done());
        CHECK(task.step() == -1 && task.handle.done());
        CHECK(abandoned.step() == 1 && objects == 2);
    }
    CHECK(transfers(500000).step() == 124999750000);
    {
        Task task = throws();
        CHECK(task.step() == 1 && task.step() == 3);
        try {
            task.step();
            CHECK(false);
        } catch (int thrown) {
            CHECK(thrown == 4 && task.handle.done() && objects == 0);
        }
    }
    int progress = 0;
    long result = 0;
    CHECK(awaits_oddly(progress).numbers[3] == 4 && progress == 60);
    CHECK(transfers_from_the_ramp(result).numbers[0] == 1 && result == 7);
    CHECK(never_suspends().numbers[2] == 3);
    CHECK(frames == 0 && objects == 0);
    std::puts("all hold");
}
