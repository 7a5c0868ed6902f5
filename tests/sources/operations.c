// Runs two builds of each kernel on the same operands, and prints the first operands for which they disagree.

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 300, BYTES = 512, UNTOUCHED = 0xa5 };

struct shape {
    int bits, lanes;
    int exponent; // Zero for an integer.
};

struct kernel {
    const char *name;
    void (*run)(void *, void *, void *, void *);
    struct shape shapes[4]; // Three operands and the result.
};

struct buffers {
    _Alignas(256) unsigned char bytes[4][BYTES];
};

extern const struct kernel ours[], theirs[];

static uint64_t state;

static int below(int limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % limit;
}

static int get(const unsigned char *bytes, int bit) { return bytes[bit / 8] >> bit % 8 & 1; }

static void put(unsigned char *bytes, int bit, int value) {
    bytes[bit / 8] = (bytes[bit / 8] & ~(1 << bit % 8)) | value << bit % 8;
}

// Bits that change at a few places between zeros, ones and noise. That makes carries, ties and extremes likely.
static void fill_bits(unsigned char *bytes, int start, int count) {
    int places[] = {0, 1, 64, count - 1, below(count), below(count)};
    int first = places[below(6)], second = places[below(6)], style = below(3);
    for (int bit = 0; bit < count; bit++) {
        if (bit == first || bit == second) style = below(3);
        put(bytes, start + bit, style == 2 ? below(2) : style);
    }
}

static int fraction_bits(struct shape shape) { return shape.bits - 1 - shape.exponent - (shape.bits == 80); }

static int all_are(const unsigned char *bytes, int start, int count, int value) {
    while (count > 0 && get(bytes, start + count - 1) == value) count--;
    return count == 0;
}

static int is_nan(const unsigned char *bytes, int start, struct shape shape) {
    return shape.exponent && all_are(bytes, start + shape.bits - 1 - shape.exponent, shape.exponent, 1) &&
           !all_are(bytes, start, fraction_bits(shape), 0);
}

static void fill_float(unsigned char *bytes, int start, struct shape shape) {
    int top = (1 << shape.exponent) - 1, bias = top / 2, fraction = fraction_bits(shape);
    int exponents[] = {0, top, below(top), bias - 2 + below(6), bias + below(70), bias + (8 << below(6)) - below(3)};
    int exponent = exponents[below(6)] & top;
    fill_bits(bytes, start, fraction);
    put(bytes, start + fraction, exponent != 0);
    for (int bit = 0; bit < shape.exponent; bit++)
        put(bytes, start + shape.bits - 1 - shape.exponent + bit, exponent >> bit & 1);
    put(bytes, start + shape.bits - 1, below(2));
    // Operations may treat a signalling NaN in more than one way.
    if (is_nan(bytes, start, shape)) put(bytes, start + fraction - 1, 1);
}

static void fill(struct buffers *buffers, const struct shape *shapes) {
    memset(buffers, 0, sizeof *buffers);
    memset(buffers->bytes[3], UNTOUCHED, BYTES);
    for (int operand = 0; operand < 3; operand++) {
        struct shape shape = shapes[operand];
        unsigned char *bytes = buffers->bytes[operand];
        int like_first = operand > 0 && !memcmp(&shape, shapes, sizeof shape);
        for (int start = 0; start < shape.bits * shape.lanes; start += shape.bits) {
            if (like_first && below(8) == 0)
                for (int bit = start; bit < start + shape.bits; bit++) put(bytes, bit, get(buffers->bytes[0], bit));
            else if (shape.exponent)
                fill_float(bytes, start, shape);
            else
                fill_bits(bytes, start, shape.bits);
        }
    }
}

// Whether `found` has the lanes of `wanted`, with any NaN for a NaN, and nothing behind them was written.
static int agrees(const unsigned char *found, const unsigned char *wanted, struct shape shape) {
    int total = shape.bits * shape.lanes;
    for (int start = 0; start < total; start += shape.bits) {
        if (is_nan(found, start, shape) && is_nan(wanted, start, shape)) continue;
        for (int bit = start; bit < start + shape.bits; bit++)
            if (get(found, bit) != get(wanted, bit)) return 0;
    }
    for (int byte = (total + 7) / 8; byte < BYTES; byte++)
        if (found[byte] != UNTOUCHED) return 0;
    return 1;
}

static void show(const char *label, const unsigned char *bytes, struct shape shape) {
    printf(" %s=", label);
    for (int byte = (shape.bits * shape.lanes + 7) / 8; byte-- > 0;) printf("%02x", bytes[byte]);
}

static void check(int index) {
    const struct shape *shapes = ours[index].shapes;
    state = 1;
    // A vector tries many numbers at once.
    for (int round = 0; round < 20 + ROUNDS / shapes[0].lanes; round++) {
        struct buffers given, found, wanted;
        fill(&given, shapes);
        found = wanted = given;
        theirs[index].run(wanted.bytes[0], wanted.bytes[1], wanted.bytes[2], wanted.bytes[3]);
        ours[index].run(found.bytes[0], found.bytes[1], found.bytes[2], found.bytes[3]);
        if (agrees(found.bytes[3], wanted.bytes[3], shapes[3])) continue;
        printf("%s:", ours[index].name);
        for (int operand = 0; operand < 3; operand++) show(&"a\0b\0c"[2 * operand], given.bytes[operand], shapes[operand]);
        show("ours", found.bytes[3], shapes[3]);
        show("theirs", wanted.bytes[3], shapes[3]);
        printf("\n");
        return;
    }
}

static sigjmp_buf recovery;

static void recover(int number) { siglongjmp(recovery, number); }

int main(void) {
    volatile int count = 0;
    signal(SIGSEGV, recover);
    signal(SIGFPE, recover);
    signal(SIGILL, recover);
    if (sigsetjmp(recovery, 1)) printf("%s: crashed\n", ours[count - 1].name);
    while (ours[count].name) check(count++);
    printf("%d kernels\n", count);
}
