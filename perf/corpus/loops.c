/* Twenty numeric loops of different shapes. Each prints a checksum; a second argument runs only the loop of that name. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOOP __attribute__((noinline))

enum { LENGTH = 4099, SIDE = 96 };

typedef struct {
  float re, im;
} Complex;

typedef struct {
  double x, y, dx, dy;
} Particle;

static struct {
  float f[3][2 * LENGTH];
  double d[3][SIDE * SIDE];
  int32_t i[3][LENGTH];
  int16_t s[3][2 * LENGTH];
  uint8_t b[3][4 * LENGTH];
  uint64_t w[3][LENGTH];
  Complex c[3][LENGTH];
  Particle p[LENGTH / 4];
} data;

LOOP void scale_and_add(size_t n, float factor, const float *x, float *y) {
  for (size_t i = 0; i < n; i++) y[i] = 0.5f * y[i] + factor * x[i];
}

LOOP void polynomial(int n, const double *x, double *y) {
  for (int i = 0; i < n; i++) y[i] = ((x[i] * 0.25 - 1.5) * x[i] + 2) * x[i] - 7;
}

LOOP int32_t spread(const int32_t *first, const int32_t *last) {
  int32_t least = INT32_MAX, most = INT32_MIN;
  for (; first != last; first++) {
    if (*first < least) least = *first;
    if (*first > most) most = *first;
  }
  return most - least;
}

LOOP size_t count_letters(size_t n, const uint8_t *text) {
  unsigned count = 0;
  for (size_t i = 0; i < n; i++)
    if (text[i] >= 'a' && text[i] <= 'z') count++;
  return count;
}

LOOP void brighten(int n, uint8_t amount, const uint8_t *in, uint8_t *out) {
  for (int i = 0; i < n; i++) {
    int sum = in[i] + amount;
    out[i] = sum > 255 ? 255 : sum;
  }
}

LOOP void fade(unsigned n, uint8_t alpha, const uint8_t *front, uint8_t *back) {
  for (unsigned i = 0; i < n; i++) back[i] = (front[i] * alpha + back[i] * (255 - alpha)) >> 8;
}

LOOP void to_gray(int n, const uint8_t *rgba, uint8_t *gray) {
  for (int i = 0; i < n; i++) gray[i] = (77 * rgba[4 * i] + 150 * rgba[4 * i + 1] + 29 * rgba[4 * i + 2]) >> 8;
}

LOOP void mix_to_mono(int n, const int16_t *stereo, int16_t *mono) {
  for (int i = 0; i < n; i++) mono[i] = (stereo[2 * i] + stereo[2 * i + 1]) / 2;
}

LOOP void quantize(int n, const float *in, int16_t *out) {
  for (int i = 0; i < n; i++) {
    float sample = in[i] * 400;
    if (sample > 32767) sample = 32767;
    if (sample < -32768) sample = -32768;
    out[i] = (int16_t)sample;
  }
}

LOOP void multiply_complex(int n, const Complex *x, const Complex *y, Complex *out) {
  for (int i = 0; i < n; i++) {
    Complex a = x[i], b = y[i];
    out[i] = (Complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
}

LOOP void reverse(int n, const int32_t *in, int32_t *out) {
  for (int i = n - 1; i >= 0; i--) out[n - 1 - i] = in[i] + i;
}

LOOP void differences(int n, const int32_t *in, int32_t *out) {
  int32_t previous = 0;
  for (int i = 0; i < n; i++) {
    int32_t current = in[i];
    out[i] = current - previous;
    previous = current;
  }
}

LOOP void scramble(uint32_t n, uint32_t seed, uint32_t *out) {
  for (uint32_t i = 0; i < n; i++) {
    uint32_t h = (i + seed) * 0x9e3779b1u;
    h ^= h >> 15;
    out[i] = h << 7 | h >> 25;
  }
}

LOOP uint64_t merge_sets(size_t n, const uint64_t *keep, const uint64_t *drop, uint64_t *set) {
  uint64_t changes = 0;
  while (n--) {
    uint64_t merged = (*set | *keep++) & ~*drop++;
    changes ^= merged ^ *set;
    *set++ = merged;
  }
  return changes;
}

LOOP int64_t squared_error(int n, const int16_t *x, const int16_t *y) {
  int64_t sum = 0;
  for (int i = 0; i < n; i++) sum += (x[i] - y[i]) * (x[i] - y[i]);
  return sum;
}

LOOP void rectify(int n, const float *in, const float *slope, float *out) {
  for (int i = 0; i < n; i++) {
    if (in[i] > 0)
      out[i] = in[i];
    else
      out[i] = in[i] * slope[i];
  }
}

LOOP void eliminate(int n, double *matrix, const double *original) {
  memcpy(matrix, original, sizeof(double) * n * n);
  for (int k = 0; k < n; k++) {
    matrix[k * n + k] += 10000;
    for (int i = k + 1; i < n; i++) {
      double factor = matrix[i * n + k] / matrix[k * n + k];
      for (int j = k + 1; j < n; j++) matrix[i * n + j] -= factor * matrix[k * n + j];
    }
  }
}

LOOP void product_by_columns(int n, const double *x, const double *y, double *out) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += x[i * n + k] * y[k * n + j];
      out[i * n + j] = sum;
    }
}

LOOP void blur(int width, int height, const uint8_t *in, uint8_t *out) {
  static const int weights[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};
  for (int y = 1; y < height - 1; y++)
    for (int x = 1; x < width - 1; x++) {
      int sum = 0;
      for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) sum += weights[dy + 1][dx + 1] * in[(y + dy) * width + x + dx];
      out[y * width + x] = sum >> 4;
    }
}

LOOP void drift(int n, double step, Particle *particles) {
  for (Particle *p = particles; p < particles + n; p++) {
    p->dx -= p->x * step;
    p->dy -= p->y * step;
    p->x += p->dx * step;
    p->y += p->dy * step;
  }
}

/* Each loop's name, how often it runs, and its call, whose value is added to the checksum. */
#define LOOPS(X)                                                                           \
  X(scale_and_add, 60000, (scale_and_add(n, 3, data.f[0], data.f[1]), 0))                  \
  X(polynomial, 20000, (polynomial(n, data.d[0], data.d[1]), 0))                           \
  X(spread, 20000, spread(data.i[0] + round % 2, data.i[0] + n))                           \
  X(count_letters, 30000, count_letters(n - round % 2, data.b[0]))                         \
  X(brighten, 100000, (brighten(n, round, data.b[0], data.b[1]), 0))                       \
  X(fade, 60000, (fade(n, round, data.b[0], data.b[1]), 0))                                \
  X(to_gray, 10000, (to_gray(n, data.b[0], data.b[1]), 0))                                 \
  X(mix_to_mono, 20000, (mix_to_mono(n, data.s[0], data.s[1]), 0))                         \
  X(quantize, 20000, (quantize(n, data.f[0], data.s[1]), 0))                               \
  X(multiply_complex, 15000, (multiply_complex(n, data.c[0], data.c[1], data.c[2]), 0))    \
  X(reverse, 40000, (reverse(n, data.i[0], data.i[1]), 0))                                 \
  X(differences, 40000, (differences(n, data.i[0], data.i[1]), 0))                         \
  X(scramble, 25000, (scramble(n, round, (uint32_t *)data.i[1]), 0))                       \
  X(merge_sets, 20000, merge_sets(n, data.w[0] + round % 2, data.w[1], data.w[2]))         \
  X(squared_error, 20000, squared_error(n, data.s[0] + round % 2, data.s[1]))              \
  X(rectify, 10000, (rectify(n, data.f[0], data.f[1], data.f[2]), 0))                      \
  X(eliminate, 400, (eliminate(side, data.d[1], data.d[0]), 0))                            \
  X(product_by_columns, 80, (product_by_columns(side, data.d[0], data.d[1], data.d[2]), 0)) \
  X(blur, 4000, (blur(side + 32, side, data.b[0], data.b[1]), 0))                          \
  X(drift, 30000, (drift(n / 4, 0.001, data.p), 0))

static volatile int length = LENGTH - 1, side_length = SIDE;

#define RUNNER(name, rounds, call)                           \
  static uint64_t run_##name(int count) {                    \
    int n = length, side = side_length;                      \
    uint64_t sum = 0;                                        \
    (void)n, (void)side;                                     \
    for (int round = 0; round < count; round++) sum += call; \
    return sum;                                              \
  }
LOOPS(RUNNER)

#define ROW(name, rounds, call) {#name, rounds, run_##name},
static const struct {
  const char *name;
  int rounds;
  uint64_t (*run)(int);
} loops[] = {LOOPS(ROW)};

static uint32_t draw(uint64_t *state) {
  *state = *state * 2862933555777941757u + 3037000493u;
  return *state >> 32;
}

static void fill(void) {
  uint64_t state = 1;
  for (int k = 0; k < 3; k++) {
    for (int i = 0; i < 2 * LENGTH; i++) data.f[k][i] = draw(&state) % 200 - 100.f;
    for (int i = 0; i < 2 * LENGTH; i++) data.s[k][i] = (int)(draw(&state) % 20000) - 10000;
    for (int i = 0; i < SIDE * SIDE; i++) data.d[k][i] = draw(&state) % 64;
    for (int i = 0; i < 4 * LENGTH; i++) data.b[k][i] = draw(&state);
    for (int i = 0; i < LENGTH; i++) {
      data.i[k][i] = draw(&state) % 1000000;
      data.w[k][i] = state;
      data.c[k][i].re = draw(&state) % 64;
      data.c[k][i].im = draw(&state) % 64;
    }
  }
  for (int i = 0; i < LENGTH / 4; i++) data.p[i] = (Particle){i % 17, i % 5, 1, -1};
}

/* Floats count by their leading digits, which a fused multiplication and addition leaves alone. */
static uint64_t checksum(uint64_t sum) {
  double total = 0;
  for (int k = 0; k < 3; k++) {
    for (int i = 0; i < LENGTH; i++) {
      sum = sum * 31 + data.i[k][i] + data.s[k][i] + data.b[k][i] + data.b[k][i + 2 * LENGTH] + data.w[k][i];
      total += fabs(data.f[k][i]) + fabs(data.d[k][2 * i]) + data.c[k][i].re + 2 * data.c[k][i].im + data.p[i / 8].x;
    }
  }
  return sum + (uint64_t)(total / 16);
}

int main(int count, char **arguments) {
  int percent = count > 1 ? atoi(arguments[1]) : 100;
  for (size_t i = 0; i < sizeof loops / sizeof loops[0]; i++) {
    if (count > 2 && strcmp(arguments[2], loops[i].name) != 0) continue;
    fill();
    printf("%s %016llx\n", loops[i].name, (unsigned long long)checksum(loops[i].run(loops[i].rounds * percent / 100)));
  }
  return 0;
}
