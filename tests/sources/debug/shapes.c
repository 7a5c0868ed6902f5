// Something of each kind that C can declare. The debugger stops at the lines that have a name.

#include <stdio.h>

enum color { RED, GREEN = 5, BLUE = -1 };
typedef unsigned long long ticks;
struct point { int x, y; };
struct shape {
  const char *name;
  struct point corners[2];
  enum color color;
  unsigned filled : 1;
  int layer : 5;
  union { float scale; unsigned raw; };
  struct shape *next;
};

int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
static volatile ticks clock_ticks = 77;
__thread int per_thread = 9;
const double ratios[] = {0.5, 1.25};

static int area(struct shape shape) {
  static int calls;
  int width = shape.corners[1].x - shape.corners[0].x;
  int height = shape.corners[1].y - shape.corners[0].y;
  calls++;
  return width * height; // stop: area
}

static long sum(int count, int (*measure)(struct shape), struct shape *shape) {
  int sizes[count];
  long total = 0;
  for (int index = 0; index < count; index++) {
    int size = measure(*shape) + index;
    sizes[index] = size;
    total += size;
  }
  return total + sizes[0]; // stop: sum
}

int main(void) {
  struct shape box = {"box", {{1, 2}, {4, 6}}, GREEN, 1, -3, {1.5f}, 0};
  _Alignas(64) short aligned = 12;
  long double precise = 2.5L;
  __int128 wide = (__int128)1 << 70;
  _Bool ready = 1;
  long total = sum(3, area, &box); // stop: main
  clock_ticks += per_thread;
  if (total > 10) {
    char total = 'x';
    putchar(total); // stop: shadow
  }
  printf("%ld %d %Lf %d %d\n", total, aligned, precise, (int)(wide >> 70), ready);
  return 0;
}
