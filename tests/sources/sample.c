// Uses much of C and of its GNU extensions, so that each version of clang writes many kinds of record.

int printf(const char *, ...);

struct node { struct node *next; unsigned low : 3, high : 9; union { float real; char bytes[4]; }; };
typedef int lanes __attribute__((vector_size(16)));
enum color { RED = -1, GREEN, BLUE };

static struct node last = { 0, 1, 2, { 1.5f } }, first = { &last, 3, 4, { 2.5f } };
static _Thread_local long double total = 0.25L;
static _Atomic int counter;
const char *names[] = { "red", "green" + 1, "blue" };

static int sum(int count, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, count);
    int values[count], result = 0;
    for (int index = 0; index < count; index++) values[index] = __builtin_va_arg(list, int);
    while (count--) result += values[count];
    __builtin_va_end(list);
    return result;
}

__attribute__((noinline)) int step(enum color color, struct node by_value) {
    static void *targets[] = { &&red, &&other, &&other };
    goto *targets[color + 1];
red:
    return by_value.low;
other:
    __asm__ goto("test %0, %0; jnz %l1" : : "r"(color) : "cc" : red);
    return by_value.high;
}

int main(int count, char **arguments) {
    lanes vector = { count, 2, 3, 4 };
    vector = __builtin_shufflevector(vector, vector * 3, 4, 1, 6, 3);
    unsigned __int128 wide = (unsigned __int128)count << 100;
    for (struct node *node = &first; node; node = node->next) total += node->real, counter += node->high;
    switch (count) {
    case 1: counter++; break;
    case 2: case 7: return !arguments;
    }
    long aligned = (long)&last & 3;
    printf("%d %d %d %d\n", sum(3, 1, 2, 3), step(RED, first), step(GREEN, last), step(BLUE, last));
    printf("%d %d %Lf %d %s %ld\n", vector[2], (int)(wide >> 98), total, counter, names[count], aligned);
}
