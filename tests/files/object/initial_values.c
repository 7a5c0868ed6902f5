#include <stdio.h>

extern unsigned char scalars[], wide[], packed[], sparse[], numbers[];
extern const char *const strings[];
extern const int relative[], __start_numbered[], __stop_numbered[];
extern __thread int local, local_zero;

static void dump(const unsigned char *bytes, int count) {
    for (int index = 0; index < count; index++) printf("%02x", bytes[index]);
    puts("");
}

int main(void) {
    dump(scalars, 48);
    dump(wide, 32);
    dump(packed, 15);
    dump(sparse, 16);
    dump(numbers, 16);
    printf("%s %s %s\n", strings[0], strings[1], strings[2]);
    const char *base = (const char *)relative;
    ((int (*)(const char *))(base + relative[1]))(base + relative[0]);
    puts(base + 8 + relative[2]);
    printf("%d %d %d\n", local, local_zero, (int)(__stop_numbered - __start_numbered));
}
