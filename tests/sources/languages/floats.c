// Every floating-point type, the mathematical builtins, and the environment.

#include "common.h"
#include <complex.h>
#include <fenv.h>
#include <math.h>

#define ARITHMETIC(T) do { \
    T a = HIDE((T)6.5), b = HIDE((T)-0.25); \
    SHOW_REAL((T)(a * b + a / b - -a)); \
    SHOW((a < b) + 2 * (a >= b) + 4 * (a != b)); \
    SHOW((int)a + (unsigned long)a + (signed char)b + (long)((__int128)a + (unsigned __int128)a)); \
    SHOW_REAL((double)(T)HIDE(77) + (float)(T)HIDE(40ul) + (double)(T)HIDE(0.375f) + (double)(T)HIDE(1.5)); \
} while (0)

#define LIBRARY(T, s) do { \
    T a = HIDE((T)2.5), b = HIDE((T)-0.75), whole; \
    int exponent; \
    SHOW_REAL(__builtin_fabs##s(b) + __builtin_copysign##s(a, b) + __builtin_fmin##s(a, b) * __builtin_fmax##s(a, b)); \
    SHOW_REAL(__builtin_floor##s(b) + 4 * __builtin_ceil##s(a) + 16 * __builtin_trunc##s(a) + 64 * __builtin_round##s(a)); \
    SHOW_REAL(__builtin_rint##s(a) + 4 * __builtin_nearbyint##s(b) + __builtin_fma##s(a, b, a) + __builtin_fmod##s(a, b)); \
    SHOW(__builtin_lround##s(a) + 10 * __builtin_llrint##s(a) + 100 * __builtin_lrint##s(b)); \
    SHOW(1000 * (__builtin_sqrt##s(a) + __builtin_sin##s(a) + __builtin_cos##s(a) + __builtin_tan##s(b))); \
    SHOW(1000 * (__builtin_exp##s(a) + __builtin_exp2##s(b) + __builtin_pow##s(a, b) + __builtin_atan2##s(a, b))); \
    SHOW(1000 * (__builtin_log##s(a) + __builtin_log2##s(a) + __builtin_log10##s(a) + __builtin_tanh##s(b))); \
    SHOW_REAL(__builtin_frexp##s(a, &exponent) + __builtin_modf##s(a, &whole)); \
    SHOW_REAL(__builtin_ldexp##s(whole, exponent)); \
    SHOW(__builtin_fpclassify(0, 1, 2, 3, 4, a) + 10 * !!__builtin_signbit(b) + 100 * __builtin_isnormal(a)); \
    SHOW(__builtin_isinf_sign(a) + 2 * __builtin_isfinite(b) + 4 * __builtin_islessgreater(a, b)); \
} while (0)

#define COMPLEX(T) do { \
    T _Complex a = HIDE((T)3) + HIDE((T)4) * I, b = HIDE((T)1) - HIDE((T)1) * I; \
    SHOW_REAL(__real__(a * b) + 100 * __imag__(a / b)); \
} while (0)

#ifndef __FAST_MATH__
APART static void environment(void) {
#pragma STDC FENV_ACCESS ON
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (int index = 0; index < 4; index++) {
        fesetround(modes[index]);
        SHOW(__builtin_flt_rounds());
        SHOW_BYTES(HIDE(1.0) / 3 + (float)HIDE(0.1) + (float)HIDE(16777217) + (double)HIDE(-1ul) + rint(HIDE(-1.5)));
        SHOW_BYTES((double)HIDE(0ul));
    }
    feclearexcept(FE_ALL_EXCEPT);
    SHOW((unsigned long)HIDE(3.0) + (unsigned)HIDE(4.0f) + (HIDE(NAN) == 1));
    SHOW(fetestexcept(FE_ALL_EXCEPT));
    SHOW(HIDE(NAN) < 1);
    (void)(1 / HIDE(0.0));
    SHOW(fetestexcept(FE_ALL_EXCEPT));
}
#endif

int main(void) {
    ARITHMETIC(float);
    ARITHMETIC(double);
    ARITHMETIC(long double);
    ARITHMETIC(__float128);
#if __clang_major__ >= 15
    ARITHMETIC(_Float16);
#endif
#if __clang_major__ >= 22
    ARITHMETIC(__bf16);
    LIBRARY(__float128, f128);
    SHOW_REAL(__builtin_fmaximum_num(HIDE(1.0), 2) + __builtin_roundeven(HIDE(2.5)) + __builtin_exp10(HIDE(2.0)));
#endif
    __fp16 stored = HIDE(1.25f);
    SHOW_REAL(stored * stored);
    LIBRARY(float, f);
    LIBRARY(double, );
    LIBRARY(long double, l);
    SHOW_REAL(__builtin_powi(HIDE(1.5), HIDE(3)) + __builtin_powil(HIDE(2.0L), -2));
    COMPLEX(float);
    COMPLEX(double);
    COMPLEX(long double);
#ifndef __FAST_MATH__
    environment();
#endif
}
