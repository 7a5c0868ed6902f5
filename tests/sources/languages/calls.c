// Calling conventions. The test builds this file twice, and each build calls the other's functions.

#include "common.h"

#define JOIN(side, name) side##name
#define NAME(side, name) JOIN(side, name)
#ifdef OTHER_SIDE
#define OWN(name) NAME(far_, name)
#define OTHER(name) NAME(near_, name)
#else
#define OWN(name) NAME(near_, name)
#define OTHER(name) NAME(far_, name)
#endif

typedef struct { char bytes[3]; } three;
typedef struct { float x, y, z; } floats;
typedef struct { double real; int whole; } mixed;
typedef struct { long words[5]; } large;
typedef struct { _Alignas(64) long words[8]; } aligned;
typedef float _Complex complex_float;
typedef short lanes8 __attribute__((vector_size(8)));
typedef float lanes16 __attribute__((vector_size(16)));
typedef int lanes32 __attribute__((vector_size(32)));
typedef double lanes64 __attribute__((vector_size(64)));
typedef struct { lanes64 lanes; } wrapped;
typedef __int128 wide;
typedef __float128 quad;

// Ten arguments of a type, so that some go on the stack, between two that show whether the others kept their places.
#define PICKER(convention, prefix, T) \
    convention T OTHER(prefix##T)(int, T, T, T, T, T, T, T, T, T, T, double); \
    convention T OWN(prefix##T)(int pick, T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, double last) { \
        return last == 0.5 ? (T[]){a, b, c, d, e, f, g, h, i, j}[pick] : a; \
    } \
    static void check_##prefix##T(void) { \
        T v[10]; \
        for (size_t index = 0; index < sizeof v; index++) ((char *)v)[index] = index % 61 + 1; \
        unsigned right = 0; \
        for (int pick = 0; pick < 10; pick++) { \
            T picked = OTHER(prefix##T)(pick, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9], 0.5); \
            right |= !memcmp(&picked, &v[pick], sizeof(T) == sizeof(mixed) ? 12 : sizeof(T)) << pick; \
        } \
        printf(#prefix #T " %x\n", right); \
    }

#define EACH_TYPE(apply, convention, prefix) \
    apply(convention, prefix, char) apply(convention, prefix, float) apply(convention, prefix, three) \
    apply(convention, prefix, floats) apply(convention, prefix, mixed) apply(convention, prefix, large) \
    apply(convention, prefix, aligned) apply(convention, prefix, complex_float) apply(convention, prefix, lanes8) \
    apply(convention, prefix, lanes16) apply(convention, prefix, lanes32) apply(convention, prefix, lanes64) \
    apply(convention, prefix, wrapped) apply(convention, prefix, wide) apply(convention, prefix, quad)
#define CHECK(convention, prefix, T) check_##prefix##T();
#ifdef __AVX512F__
#define WINDOWS
#else
#define WINDOWS __attribute__((ms_abi))
#endif
#define EACH_CASE(apply) \
    EACH_TYPE(apply, , plain_) \
    EACH_TYPE(apply, WINDOWS, windows_) \
    apply(__attribute__((preserve_most)), most_, mixed) \
    apply(__attribute__((preserve_all)), all_, long) \
    apply(__attribute__((preserve_none)), none_, long) \
    apply(__attribute__((force_align_arg_pointer)), realigned_, lanes16)

EACH_CASE(PICKER)

long double OTHER(variadic)(int, ...);
long double OWN(variadic)(int count, ...) {
    va_list list, copy;
    va_start(list, count);
    va_copy(copy, list);
    long double sum = 0;
    while (count--) {
        sum = 3 * sum + va_arg(list, mixed).real;
        sum += va_arg(list, long double);
        sum += va_arg(list, wide) >> 64;
        sum += va_arg(list, lanes16)[3];
        sum += va_arg(list, large).words[4];
        sum += va_arg(list, lanes64)[7];
    }
    sum += va_arg(copy, mixed).whole;
    va_end(copy);
    va_end(list);
    return sum;
}

__attribute__((ms_abi)) double OTHER(windows_variadic)(int, ...);
__attribute__((ms_abi)) double OWN(windows_variadic)(int count, ...) {
    __builtin_ms_va_list list;
    __builtin_ms_va_start(list, count);
    double sum = 0;
    while (count--) sum = 2 * sum + va_arg(list, double), sum += va_arg(list, int);
    __builtin_ms_va_end(list);
    return sum;
}

long OTHER(bounce)(long, long, long, long, long, long, long, long);
long OWN(bounce)(long left, long a, long b, long c, long d, long e, long f, long g) {
    if (!left) return a + 2 * f + 3 * g;
    __attribute__((musttail)) return OTHER(bounce)(left - 1, g + 1, a, b, c, d, e, f);
}

void OTHER(all)(void);
void OWN(all)(void) {
    EACH_CASE(CHECK)
#define GROUP(n) (mixed){n, 7}, n + 0.5L, (wide)n << 64, (lanes16){0, 0, 0, n}, (large){{0, 0, 0, 0, n}}, (lanes64){0, 0, 0, 0, 0, 0, 0, n}
    SHOW_REAL(OTHER(variadic)(5, GROUP(1), GROUP(2), GROUP(3), GROUP(4), GROUP(5)));
    SHOW_REAL(OTHER(windows_variadic)(3, 1.5, 2, 3.5, 4, 5.5, 6));
    SHOW(OTHER(bounce)(3000000, 1, 2, 3, 4, 5, 6, 7));
}

#ifndef OTHER_SIDE
int main(void) {
    OWN(all)();
    OTHER(all)();
}
#endif
