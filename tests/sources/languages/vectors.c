// Vector extensions, and loops that LLVM's vectorizers turn into masks, gathers, shuffles and reductions.

#include "common.h"

enum { COUNT = 203 };
static int ints[COUNT], indices[COUNT], results[3 * COUNT];
static unsigned char bytes[3 * COUNT];
static short shorts[COUNT];
static long longs[COUNT];
static float singles[COUNT];
static double doubles[COUNT];

#define EACH for (int i = 0; i < count; i++)
#define LOOP(name, ...) APART long name(int count, int *restrict out) { long total = 0; __VA_ARGS__; return total; }
#define EACH_LOOP(apply) \
    apply(masked, EACH if (ints[i] > 0) out[i] += indices[i]) \
    apply(gathered, EACH out[i] = ints[indices[i]] + doubles[indices[i]]) \
    apply(scattered, EACH out[3 * i + 1] = shorts[i] * 5) \
    apply(interleaved, EACH out[i] = bytes[3 * i] * 2 + bytes[3 * i + 1] - bytes[3 * i + 2]) \
    apply(backwards, EACH out[i] = ints[count - 1 - i] / 7 + ints[i] % 10) \
    apply(saturated, EACH { int sum = bytes[i] + bytes[i + 9]; bytes[i + 300] = sum > 255 ? 255 : sum; }) \
    apply(distances, EACH total += __builtin_abs(bytes[i] - bytes[i + 300])) \
    apply(products, int sum = 0; EACH sum += (shorts[i] >> 4) * (shorts[count - 1 - i] >> 4); total = sum) \
    apply(greatest, EACH total = longs[i] > total ? longs[i] : total) \
    apply(last_match, int at = -1; EACH at = ints[i] > 1000 ? i : at; total = at) \
    apply(last_value, int seen = -1; EACH if (shorts[i] > 77) seen = ints[i]; total = seen) \
    apply(first_match, for (int i = 0; i < COUNT; i++) if (indices[i] == 150) return i) \
    apply(any_match, _Bool seen = 0; EACH seen |= bytes[i] == 7; total = seen) \
    apply(recurrence, int before = 0; EACH { out[i] = ints[i] ^ before; before = ints[i]; }) \
    apply(converted, EACH out[i] = (unsigned long)(singles[i] * singles[i]) + (int)(double)(unsigned short)longs[i]) \
    apply(rounded, EACH out[i] = __builtin_floorf(singles[i]) + __builtin_fmax(doubles[i], 3)) \
    apply(counted, EACH out[i] = __builtin_popcountl(longs[i]) + __builtin_clz(ints[i] | 1) + __builtin_bswap16(shorts[i])) \
    apply(shifted, EACH longs[i] = (longs[i] >> (i & 63)) ^ __builtin_rotateleft64(longs[i] * 0x9e3779b97f4a7c15, i))
#define RUN(name, ...) SHOW(name(HIDE((int)COUNT), results)); show_bytes(#name, results, sizeof results);

EACH_LOOP(LOOP)

#define VECTOR(T, count) T __attribute__((ext_vector_type(count)))
#define LANES(T, count) do { \
    typedef VECTOR(T, count) V; \
    V a, b; \
    for (int i = 0; i < count; i++) a[i] = ints[i] % 9, b[i] = indices[i] % 5 + 1; \
    V c = a * b - a / b + __builtin_elementwise_max(a, b) + __builtin_convertvector(a < b, V); \
    typedef VECTOR(int, count) Whole; \
    Whole whole = __builtin_convertvector(c, Whole); \
    SHOW(__builtin_reduce_xor(whole << 3) + __builtin_reduce_max(whole) + c[HIDE(count - 1)] + c.s1); \
} while (0)

#if __clang_major__ >= 22
static void recent(void) {
    typedef VECTOR(int, 8) V;
    typedef VECTOR(_Bool, 8) Mask;
    V a = __builtin_masked_load((Mask)1, ints), places = {7, 0, 5, 2, 9, 4, 1, 30};
    Mask mask = __builtin_convertvector(a > 0, Mask);
    SHOW_BYTES(__builtin_masked_expand_load(mask, indices, places));
    SHOW_BYTES(__builtin_masked_gather(mask, places, ints, a));
    __builtin_masked_compress_store(mask, a, results);
    __builtin_masked_scatter(~mask, places, a, results + 8);
    show_bytes("stored", results, sizeof results);
    SHOW_BYTES(__builtin_elementwise_add_sat(a, a) + __builtin_elementwise_fshl(a, places, places));
    SHOW_BYTES(__builtin_elementwise_bitreverse(a) + __builtin_elementwise_clzg(a, places));
    SHOW_BYTES(__builtin_shufflevector(a, places & 7));
    VECTOR(float, 8) reals = __builtin_convertvector(places, VECTOR(float, 8));
    SHOW_BYTES(__builtin_elementwise_roundeven(reals / 2) + __builtin_elementwise_ldexp(reals, places));
    SHOW_REAL(__builtin_reduce_maximum(__builtin_elementwise_pow(reals, reals / 30)));
#if __has_extension(matrix_types)
    __auto_type matrix = __builtin_matrix_column_major_load(doubles, 2, 3, HIDE(5));
    __builtin_matrix_column_major_store(__builtin_matrix_transpose(matrix) * matrix, doubles, HIDE(4));
    show_bytes("product", doubles, sizeof doubles);
#endif
}
#endif

int main(void) {
    unsigned long state = HIDE(1);
    for (int i = 0; i < COUNT; i++) {
        longs[i] = state = state * 6364136223846793005 + 1442695040888963407;
        ints[i] = longs[i] >> 40, shorts[i] = state >> 30, indices[i] = i * 17 % COUNT;
        singles[i] = shorts[i] / 64 / 4.0f, doubles[i] = shorts[i] / 8.0;
        memcpy(bytes + 3 * i, (char *)&state + 4, 3);
    }
    EACH_LOOP(RUN)
    LANES(signed char, 3);
    LANES(signed char, 64);
    LANES(short, 7);
    LANES(int, 16);
    LANES(long, 5);
    LANES(float, 2);
    LANES(double, 12);
#if __clang_major__ >= 22
    recent();
#endif
}
