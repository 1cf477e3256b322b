// A kernel that keeps values across calls to a function which itself calls a leaf.
#include "work_item.h"

__attribute__((noinline)) uint scramble(uint x, uint key) {
  x = (x ^ key) * 0x9e3779b1;
  return (x ^ x >> 15) + (key << 3);
}

__attribute__((noinline)) uint scramble_twice(uint x, uint key) {
  uint first = scramble(x, key);
  return scramble(first + x, key ^ first) - first;
}

KERNEL calls(global const uint *in, global uint *out, uint steps) {
  uint sum = 0, at = global_id();
#pragma nounroll
  for (uint step = 0; step < steps; ++step, at += GROUP_SIZE) {
    uint x = in[at], key = in[at + 4096];
    sum += scramble_twice(x, key) ^ (x + key);
  }
  out[global_id()] = sum;
}
