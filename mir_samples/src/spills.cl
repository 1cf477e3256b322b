// More accumulators than the 24 VGPRs that the kernel allows itself.
#include "work_item.h"

#define SIDE 5

__attribute__((amdgpu_num_vgpr(24)))
KERNEL spills(global const float *a, global const float *b, global float *out, uint steps) {
  float sums[SIDE][SIDE] = {};
  uint at = global_id();
#pragma nounroll
  for (uint step = 0; step < steps; ++step, at += SIDE * GROUP_SIZE)
    for (uint row = 0; row < SIDE; ++row)
      for (uint column = 0; column < SIDE; ++column)
        sums[row][column] += (a + at)[row * 64] * (b + at)[column * 64];
  for (uint cell = 0; cell < SIDE * SIDE; ++cell)
    (out + SIDE * SIDE * global_id())[cell] = sums[cell / SIDE][cell % SIDE];
}
