// What the C programs here share. Each prints its results, and the test compares them with those of LLVM's code.

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))
// The value of `x`, which no optimizer knows.
#define HIDE(x) ({ volatile __typeof__(x) hidden = (x); hidden; })
#define SHOW(x) printf("%s = %lld\n", #x, (long long)(x))
#define SHOW_REAL(x) printf("%s = %.6Lg\n", #x, (long double)(x))
#define SHOW_BYTES(x) do { __typeof__(x) shown = (x); show_bytes(#x, &shown, sizeof shown); } while (0)

APART __attribute__((unused)) static void show_bytes(const char *name, const void *bytes, size_t size) {
    uint64_t hash = 0;
    for (size_t index = 0; index < size; index++) hash = (hash ^ ((const unsigned char *)bytes)[index]) * 0x100000001b3;
    printf("%s # %016llx\n", name, (unsigned long long)hash);
}
