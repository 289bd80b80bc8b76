// Captures of each kind, in blocks that outlive their scopes.

int printf(const char *, ...);
id irkit_objc_create(long size, void (*dealloc)(void *)) __attribute__((ns_returns_retained));

static int freed;
static void count(void *object) { freed++; }

__attribute__((noinline)) static id make(int number) {
    id object = irkit_objc_create(sizeof number, count);
    *(int *)(__bridge void *)object = number;
    return object;
}

__attribute__((noinline)) static int number(id object) { return object ? *(int *)(__bridge void *)object : -1; }

typedef int (^Counter)(void);

__attribute__((noinline)) static Counter counter(id step) {
    __block int total = 0;
    __block id last = make(100);
    __weak id watched = step;
    Counter inner = ^{ return number(step); };
    return ^{
        total += inner() + number(watched) + number(last);
        last = make(total);
        return total;
    };
}

int main(void) {
    @autoreleasepool {
        Counter next = counter(make(3));
        for (int round = 0; round < 3; round++)
            printf("%d\n", next());
    }
    printf("freed %d\n", freed);
}
