// Inlined calls, and variables that move between registers and the stack. Every variable is set where it is declared.

#include <stdio.h>

struct pair { long first; double second; };

volatile int sink, finished;

__attribute__((noinline)) void observe(int tag) {
  sink = tag; // stop: observe
}

static inline int inner(int value) {
  int doubled = value * 2;
  observe(doubled); // stop: inner
  return doubled + sink;
}

static inline int outer(int value) {
  int result = inner(value + 1); // stop: outer
  observe(result);
  return result - value;
}

__attribute__((noinline)) long crowded(long a, long b, int c, short d, char e, long f, long g, long h) {
  long sum = 0, product = 1, low = a - b, high = g + h, mixed = f ^ c;
  double mean = 0.5;
  for (int round = 0; round < c; round++) {
    unsigned step = round * 3u + d;
    int negative = -round - e;
    observe(step);
    sum += step + low;
    product *= negative;
    mean += sum / 4.0;
    if (round & 1) {
      long swapped = low;
      low = high;
      high = swapped;
      observe(negative >> 1);
    }
    mixed += high;
  }
  observe(mean);
  return sum + product + low + high + mixed;
}

__attribute__((noinline)) long parts(struct pair pair, __int128 wide, const char *text) {
  if (!*text)
    return pair.first;
  struct pair other = {pair.first + 1, pair.second * 2};
  __int128 square = wide * wide;
  observe(other.first);
  int length = 0;
  while (text[length]) {
    switch (text[length]) {
    case 'a': other.first += 3; break;
    case 'b': observe(length); break;
    case 'c': other.second += 1; break;
    case 'd': square += other.first; break;
    default: other.first = 0;
    }
    length++;
  }
  observe(square >> 64);
  return other.first + (long)other.second + (long)square + length;
}

// Assignments that no code needs: the variables must not go on showing what they held before.
__attribute__((noinline)) int needless(int index) {
  int table[4] = {11, 12, 13, 14}, state = 21;
  table[index & 3] = 15;
  observe(table[(index + 1) & 3]);
  if (index > 0)
    state = 22;
  table[0] = 16;
  observe(index);
  table[0] = 17;
  observe(table[index & 1]);
  table[2] = 18;
  observe(index);
  return index;
}

int main(int argc, char **argv) {
  int first = outer(argc + 3); // stop: main
  long second = crowded(first, 2, argc + 3, -4, 5, 6, 7, 8);
  struct pair pair = {second, 1.5};
  long third = parts(pair, (__int128)second << 40, argc > 5 ? argv[1] : "abcdxa");
  third += parts(pair, 1, argc > 5 ? argv[2] : "");
  third += needless(argc);
  finished = 1;
  printf("%d %ld %ld\n", first, second, third);
  return 0;
}
