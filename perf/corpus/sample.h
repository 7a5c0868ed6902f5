/* Repeatable pseudo-random input and a checksum, shared by the drivers. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t random_state = 0x9e3779b97f4a7c15u;

static inline uint32_t next_random(void) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(random_state >> 33);
}

static inline uint64_t checksum(const void *data, size_t size) {
  uint64_t sum = 14695981039346656037u;
  for (size_t i = 0; i < size; i++) sum = (sum ^ ((const unsigned char *)data)[i]) * 1099511628211u;
  return sum;
}

/* An argument gives the work as a percentage of the usual, for runs under valgrind. */
static inline int scaled(int usual, int argc, char **argv) {
  return argc > 1 ? (int)((long long)usual * atoi(argv[1]) / 100) : usual;
}

/* Word-like text with a skewed vocabulary, so that it compresses as prose does. */
static inline char *sample_text(size_t size) {
  static char words[4096][12];
  for (int w = 0; w < 4096; w++)
    for (int i = 0, n = 2 + (int)(next_random() % 9); i < n; i++) words[w][i] = (char)('a' + next_random() % 26);
  char *text = (char *)malloc(size + 16);
  for (size_t at = 0; at < size;) {
    uint32_t vocabulary = 1 + next_random() % 4096;
    const char *word = words[next_random() % vocabulary];
    size_t n = strlen(word);
    memcpy(text + at, word, n);
    at += n;
    text[at++] = next_random() % 12 ? ' ' : '\n';
  }
  text[size] = 0;
  return text;
}
