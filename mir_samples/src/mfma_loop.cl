// A 2x2 tile of 16x16x16 matrix products, accumulated over a loop.
#include "work_item.h"

KERNEL mfma_loop(global const half4 *a, global const half4 *b, global float4 *out, uint steps) {
  float4 sums[2][2] = {};
#ifdef __gfx90a__
  // llc prefers VGPRs here. This keeps one sample with AGPRs in a unified file.
  for (uint tile = 0; tile < 4; ++tile)
    __asm("" : "+a"(sums[tile / 2][tile % 2]));
#endif
  uint at = global_id();
#pragma unroll 2
  for (uint step = 0; step < 2 * steps; ++step, at += 2 * GROUP_SIZE)
    for (uint row = 0; row < 2; ++row)
      for (uint column = 0; column < 2; ++column)
        sums[row][column] = __builtin_amdgcn_mfma_f32_16x16x16f16(
            a[at + row * GROUP_SIZE], b[at + column * GROUP_SIZE], sums[row][column], 0, 0, 0);
  for (uint tile = 0; tile < 4; ++tile)
    out[4 * global_id() + tile] = sums[tile / 2][tile % 2];
}
