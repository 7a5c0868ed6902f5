// 512-bit vectors between two objects, of which CALLEE makes one, and as operands of assembly.
#include <immintrin.h>
#include <stdarg.h>
#include <stdio.h>

typedef int lanes __attribute__((vector_size(64)));

lanes mixed(double scale, lanes first, __m256i narrow, int count, lanes second);
lanes crowded(lanes a, lanes b, lanes c, lanes d, lanes e, lanes f, lanes g, lanes h, float odd, lanes i, lanes j);
lanes relayed(lanes value, lanes (*through)(lanes, lanes));
lanes summed(int count, ...);
lanes assembled(lanes left, lanes right, __mmask16 *less);

#ifdef CALLEE
lanes mixed(double scale, lanes first, __m256i narrow, int count, lanes second) {
  return first * (int)scale + (second << count) + (int)narrow[3];
}

lanes crowded(lanes a, lanes b, lanes c, lanes d, lanes e, lanes f, lanes g, lanes h, float odd, lanes i, lanes j) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + (int)odd;
}

lanes relayed(lanes value, lanes (*through)(lanes, lanes)) { return through(value + 1, value); }

lanes summed(int count, ...) {
  va_list list;
  va_start(list, count);
  lanes sum = {0};
  while (count--) sum = sum * 3 + va_arg(list, lanes);
  va_end(list);
  return sum;
}

lanes assembled(lanes left, lanes right, __mmask16 *less) {
  lanes reversed;
  __asm__("vpcmpltd %3, %0, %2; vpermd %0, %3, %1; vpaddd %3, %0, %0%{%2%}" : "+v"(left), "=&v"(reversed), "=&Yk"(*less) : "v"(right));
  return left + 100 * reversed;
}
#else
static void show(lanes value) {
  for (int lane = 0; lane < 16; lane++) printf("%d%c", value[lane], lane == 15 ? '\n' : ' ');
}

static lanes product(lanes left, lanes right) { return left * right; }

int main(void) {
  lanes x = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, y = 15 - x;
  show(mixed(3, x, _mm256_set1_epi64x(1000), 4, y));
  show(crowded(x, y, x + 1, y + 2, x * x, y * y, x * y, -x, 7, x ^ 5, y | 2));
  show(relayed(x, product));
  show(summed(2, x, y));
  __mmask16 less;
  show(assembled(x, y, &less));
  printf("%x\n", less);
}
#endif
