#include "sample.h"
#include "bzlib.h"

int main(int argc, char **argv) {
  unsigned size = scaled(5 << 20, argc, argv), packed_size = size, back_size = size;
  char *text = sample_text(size), *packed = malloc(size), *back = malloc(size);
  if (BZ2_bzBuffToBuffCompress(packed, &packed_size, text, size, 9, 0, 0)) return 1;
  if (BZ2_bzBuffToBuffDecompress(back, &back_size, packed, packed_size, 0, 0)) return 1;
  printf("%u %016llx\n", packed_size, (unsigned long long)checksum(packed, packed_size));
  return back_size != size || memcmp(text, back, size);
}
