// Two 16x16x16 wave matrix products that share an operand, accumulated over a loop.
#include "work_item.h"

#ifdef __GFX12__
#define FRAGMENT half8
#define wmma __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#else
#define FRAGMENT half16
#define wmma __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#endif

KERNEL wmma_loop(global const FRAGMENT *a, global const FRAGMENT *b, global float8 *out, uint steps) {
  float8 left = 0, right = 0;
  uint at = global_id();
#pragma unroll 2
  for (uint step = 0; step < 2 * steps; ++step, at += 2 * GROUP_SIZE) {
    left = wmma(a[at], b[at], left);
    right = wmma(a[at], b[at + GROUP_SIZE], right);
  }
  out[2 * global_id()] = left;
  out[2 * global_id() + 1] = right;
}
