// A streaming loop of independent loads, each feeding a short chain of its own.
#include "work_item.h"

#define STREAMS 8

KERNEL stream(global const uint *restrict in, global uint *restrict out, uint steps) {
  uint sum = 0, at = global_id();
#pragma nounroll
  for (uint step = 0; step < steps; ++step, at += STREAMS * GROUP_SIZE)
    for (uint stream = 0; stream < STREAMS; ++stream) {
      uint x = in[(at + stream * GROUP_SIZE) ^ stream];
      x ^= x >> 7;
      sum += x * (2 * stream + 3);
      out[at + stream * GROUP_SIZE] = x;
    }
  out[global_id()] = sum;
}
