// Runs each generated case on the same inputs, and prints a hash of what it wrote.

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct test_case {
    void (*run)(const void *in, void *out);
    const char *name;
};

extern const struct test_case cases[];

enum { ROUNDS = 60, WORDS = 64 };

static uint64_t state;

static uint64_t next(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state ^ state >> 29;
}

static double number(void) {
    static const double special[] = {0.0, -0.0, 0.5, -1.5, 2.5, INFINITY, -INFINITY, NAN, 3e9, 1.0};
    return next() % 4 ? (double)(int32_t)next() / 4096 : special[next() % 10];
}

// Random bits rarely compare equal or lie at the edge of a range, so most rounds draw on something narrower.
static uint64_t word(int round) {
    static const uint8_t edges[] = {0, 0, 0, 0xff, 0xff, 0x80, 0x7f, 1};
    union {
        uint64_t bits;
        uint8_t bytes[8];
        float singles[2];
        double whole;
    } word = {next()};
    switch (round % 6) {
    case 1:
        for (int i = 0; i < 8; i++) word.bytes[i] = edges[next() % 8];
        break;
    case 2:
        for (int i = 0; i < 2; i++) word.singles[i] = (float)number();
        break;
    case 3: word.whole = number(); break;
    case 4: word.bits &= 0x8000000180000001; break;
    case 5: word.bits %= 40; break;
    }
    return word.bits;
}

int main(void) {
    for (const struct test_case *test = cases; test->run; test++) {
        uint64_t hash = state = 1;
        for (int round = 0; round < ROUNDS; round++) {
            _Alignas(64) uint64_t in[WORDS], out[WORDS] = {0};
            for (int i = 0; i < WORDS; i++) in[i] = word(round);
            test->run(in, out);
            for (int i = 0; i < WORDS; i++) hash = (hash ^ hash >> 31 ^ out[i]) * 0x9e3779b97f4a7c15;
        }
        printf("%016llx %s\n", (unsigned long long)hash, test->name);
    }
}
