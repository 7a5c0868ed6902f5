// Integers of every width, atomics, and the builtins that become intrinsics.

#include "common.h"
#include <setjmp.h>
#include <stdatomic.h>
#include <stdlib.h>

static void bits(unsigned a, unsigned long long b) {
    SHOW(__builtin_clz(a) + 100 * __builtin_ctzll(b) + 10000 * __builtin_popcountll(b));
    SHOW(__builtin_ffs(a) + 100 * __builtin_parity(a) + 1000 * __builtin_clrsbll(b));
    SHOW(__builtin_bswap16(a) ^ __builtin_bswap32(a) ^ __builtin_bswap64(b));
    SHOW(__builtin_bitreverse8(a) ^ __builtin_bitreverse16(a) ^ __builtin_bitreverse64(b));
    SHOW(__builtin_rotateleft8(a, b) ^ __builtin_rotateright16(a, b) ^ __builtin_rotateleft64(b, a));
    unsigned long long carry;
    SHOW(__builtin_addcll(b, -1, 1, &carry) + __builtin_subcll(a, b, carry, &carry));
    SHOW(__builtin_align_up(a, 64) + __builtin_is_aligned(b, 8));
    signed char narrow;
    long mixed;
    __int128 wide;
    SHOW(__builtin_mul_overflow(a, b, &narrow) + 2 * __builtin_sub_overflow((int)a, b, &mixed));
    SHOW(__builtin_mul_overflow((__int128)b << 40, -(__int128)b, &wide));
    SHOW_BYTES(wide / (int)a + wide % (__int128)b + ((unsigned __int128)wide >> (a & 127)));
}

static void odd_widths(long long seed) {
    _BitInt(7) small = seed;
    unsigned _BitInt(65) medium = seed;
    SHOW(small / 3 + (long long)((medium << 40) / 12345 >> 3));
#if __BITINT_MAXWIDTH__ > 128 && __clang_major__ >= 16
    _BitInt(333) large = seed;
    large = large * large * large * -large << 17;
    SHOW(large / (large >> 200) >> 150);
    SHOW(large % 1000000007);
    SHOW_REAL((double)large);
    SHOW((_BitInt(333))HIDE(-1e60) >> 170);
#endif
    struct __attribute__((packed)) { char first; unsigned a : 3; long b : 50; __int128 c : 90; int d : 9; } fields = {0};
    fields.b = seed, fields.c = (__int128)seed * seed, fields.d = seed, fields.a--;
    SHOW(fields.a + fields.b + (fields.c >> 30) + fields.d);
}

#define UPDATES(T) do { \
    static T cell = 77; \
    T expected = 1; \
    SHOW(__atomic_fetch_add(&cell, 5, __ATOMIC_RELAXED)); \
    SHOW(__atomic_sub_fetch(&cell, 99, __ATOMIC_ACQUIRE)); \
    SHOW(__atomic_fetch_and(&cell, 0x5e, __ATOMIC_RELEASE)); \
    SHOW(__atomic_or_fetch(&cell, 3, __ATOMIC_ACQ_REL)); \
    SHOW(__atomic_fetch_xor(&cell, 9, __ATOMIC_SEQ_CST)); \
    SHOW(__atomic_nand_fetch(&cell, 7, __ATOMIC_SEQ_CST)); \
    SHOW(__atomic_exchange_n(&cell, 12, __ATOMIC_SEQ_CST)); \
    SHOW(__atomic_compare_exchange_n(&cell, &expected, 2, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)); \
    while (!__atomic_compare_exchange_n(&cell, &expected, expected + 2, 1, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {} \
    __atomic_store_n(&cell, __atomic_load_n(&cell, __ATOMIC_ACQUIRE) * 3, __ATOMIC_SEQ_CST); \
    SHOW(cell); \
} while (0)

static void atomics(void) {
    UPDATES(signed char);
    UPDATES(unsigned short);
    UPDATES(int);
    UPDATES(long);
    UPDATES(__int128);
    static int number = 4;
    SHOW(__atomic_fetch_max(&number, 9, __ATOMIC_SEQ_CST));
    SHOW(__atomic_min_fetch(&number, -2, __ATOMIC_SEQ_CST));
    static _Atomic double real = 1.5;
    static _Atomic float single = 2;
    real += 2, real *= 3, single -= 0.25f;
    SHOW_REAL(real + single);
    struct triple { long a, b, c; };
    static _Atomic struct triple large;
    large = (struct triple){1, 2, 3};
    struct triple copy = large;
    SHOW(copy.c);
    atomic_flag flag = ATOMIC_FLAG_INIT;
    SHOW(atomic_flag_test_and_set(&flag));
    atomic_thread_fence(memory_order_seq_cst);
    atomic_signal_fence(memory_order_acq_rel);
    SHOW(atomic_flag_test_and_set(&flag));
}

static jmp_buf place;
APART static void jump_back(int value) { longjmp(place, value); }

static void *light_place[5];
APART static void jump_lightly(void) { __builtin_longjmp(light_place, 1); }

APART static int land_lightly(int kept) {
    if (__builtin_setjmp(light_place)) return kept * 3;
    jump_lightly();
    return 0;
}

static void jumps(void) {
    volatile int turns = 0;
    if (setjmp(place) < 3) jump_back(++turns);
    SHOW(land_lightly(HIDE(5)));
    SHOW(turns);
    static const int distances[] = {&&zero - &&zero, &&one - &&zero, &&two - &&zero};
    int trace = 0;
    goto *(&&zero + distances[HIDE(1)]);
zero:
    trace += 1;
one:
    trace += 10;
two:
    SHOW(trace);
    switch (HIDE((__int128)1 << 70)) {
    case 1 ... 900: SHOW(1); break;
    case (__int128)1 << 70: SHOW(2); break;
    }
}

APART static long stack(int count) {
    long sum = 0;
    for (int turn = 0; turn < 3000; turn++) {
        _Alignas(128) char block[count + turn];
        memset(block, turn, sizeof block);
        sum += HIDE(&block[0])[count - 1] + ((uintptr_t)HIDE(&block[0]) & 127);
    }
    _Alignas(4096) char page[70000];
    char *extra = __builtin_alloca_with_align(count, 512);
    return sum + ((uintptr_t)HIDE(&page[0]) & 4095) + ((uintptr_t)HIDE(extra) & 63);
}

static void hints(char *text) {
    char buffer[24];
    SHOW(__builtin_object_size(buffer + 4, 0));
    SHOW(__builtin_dynamic_object_size(text, 2) <= 100);
    SHOW(__builtin_expect_with_probability(text[0], 'x', 0.3) + __builtin_unpredictable(text[1]));
    __builtin_assume(text != 0);
    __builtin_prefetch(text, 1, 2);
    __builtin___clear_cache(text, text + 1);
    __builtin_memcpy_inline(&buffer[0], __builtin_assume_aligned(text, 2), 11);
    __builtin_nontemporal_store(__builtin_nontemporal_load((int *)text), (int *)(text + 4));
    SHOW(__builtin_annotation(strlen(text), "note") + buffer[10]);
    __attribute__((annotate("note"))) int noted = __builtin_return_address(0) != __builtin_frame_address(0);
    SHOW(noted + (__builtin_dwarf_cfa() != 0) + (__builtin_readcyclecounter() != 0));
    __builtin_cpu_init();
    SHOW(__builtin_cpu_supports("sse2") != 0);
}

int main(void) {
    bits(HIDE(0x1234500u), HIDE(0x7edcba9876543210ull));
    odd_widths(HIDE(-0x123456789abcdll));
    atomics();
    jumps();
    SHOW(stack(HIDE(5000)));
    _Alignas(8) char text[] = "sixteen letters.";
    hints(HIDE(&text[0]));
}
