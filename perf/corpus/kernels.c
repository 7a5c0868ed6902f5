/* Numeric loops of the kind that unrolling, strength reduction and vectorization decide. */
#include <math.h>
#include "sample.h"

enum { N = 256, LENGTH = 1 << 14 };
static float a[N][N], b[N][N], c[N][N];
static double grid[2][N][N];
static uint8_t left[LENGTH], right[LENGTH];
static int16_t signal[LENGTH + 32], taps[32];
static int32_t filtered[LENGTH];

#define KERNEL __attribute__((noinline))

KERNEL void multiply(int n, float (*x)[N], float (*y)[N], float (*restrict out)[N]) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) out[i][j] += x[i][k] * y[k][j];
}

KERNEL void relax(int n, double (*from)[N], double (*to)[N]) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4;
}

KERNEL unsigned blend(int n, uint8_t *x, const uint8_t *y) {
  unsigned distance = 0;
  for (int i = 0; i < n; i++) {
    distance += abs(x[i] - y[i]);
    x[i] = (uint8_t)(x[i] * 3 + y[i] + 1);
  }
  return distance;
}

KERNEL void filter(int n, int width, const int16_t *in, const int16_t *weights, int32_t *out) {
  for (int i = 0; i < n; i++) {
    int32_t sum = 0;
    for (int t = 0; t < width; t++) sum += in[i + t] * weights[t];
    out[i] = sum;
  }
}

KERNEL double orbit(int bodies, int steps) {
  double p[8][3], v[8][3] = {{0}};
  for (int i = 0; i < bodies; i++)
    for (int d = 0; d < 3; d++) p[i][d] = next_random() % 1000 / 100.0;
  while (steps--)
    for (int i = 0; i < bodies; i++) {
      for (int j = 0; j < bodies; j++) {
        double delta[3], square = 0.5;
        for (int d = 0; d < 3; d++) delta[d] = p[j][d] - p[i][d], square += delta[d] * delta[d];
        for (int d = 0; d < 3; d++) v[i][d] += delta[d] * 0.001 / (square * sqrt(square));
      }
      for (int d = 0; d < 3; d++) p[i][d] += v[i][d] * 0.001;
    }
  return p[0][0];
}

int main(int argc, char **argv) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) a[i][j] = next_random() % 16, b[i][j] = next_random() % 16, grid[0][i][j] = next_random() % 99;
  for (int i = 0; i < LENGTH; i++) left[i] = next_random(), right[i] = next_random(), signal[i] = next_random() % 2000;
  for (int t = 0; t < 32; t++) taps[t] = next_random() % 64;
  unsigned distance = 0;
  int rounds = scaled(20, argc, argv);
  for (int round = 0; round < rounds * 2; round++) multiply(N, a, b, c);
  for (int round = 0; round < rounds * 125; round++) relax(N, grid[round % 2], grid[1 - round % 2]);
  for (int round = 0; round < rounds * 1000; round++) distance += blend(LENGTH, left, right);
  for (int round = 0; round < rounds * 50; round++) filter(LENGTH, 32, signal, taps, filtered);
  printf("%016llx %.6f %u %016llx %.6f\n", (unsigned long long)checksum(c, sizeof c), grid[0][20][20], distance,
         (unsigned long long)checksum(filtered, sizeof filtered), orbit(8, rounds * 7500));
  return 0;
}
