// A DPP prefix sum within rows of 16 lanes, then a whole-wave reduction inside a divergent branch.
#include "work_item.h"

#define ROW_SHIFT_RIGHT(x, lanes) __builtin_amdgcn_update_dpp(0u, x, 0x110 + lanes, 0xf, 0xf, false)

uint set_inactive(uint active, uint inactive) __asm("llvm.amdgcn.set.inactive.i32");
uint in_whole_wave(uint value) __asm("llvm.amdgcn.strict.wwm.i32");

static uint row_prefix_sum(uint x) {
  x += ROW_SHIFT_RIGHT(x, 1);
  x += ROW_SHIFT_RIGHT(x, 2);
  x += ROW_SHIFT_RIGHT(x, 4);
  return x + ROW_SHIFT_RIGHT(x, 8);
}

KERNEL wave_reduce(global const uint *in, global uint *out, uint steps) {
  uint sum = 0, at = global_id();
#pragma nounroll
  for (uint step = 0; step < steps; ++step, at += 2 * GROUP_SIZE)
    sum ^= row_prefix_sum(in[at] * in[at + GROUP_SIZE]);
  if (in[at] & 1) {
    uint rows = row_prefix_sum(set_inactive(sum, 0));
    sum += in_whole_wave(__builtin_amdgcn_readlane(rows, 15) + __builtin_amdgcn_readlane(rows, 31));
  }
  out[global_id()] = sum;
}
