// A filter in 16-bit arithmetic. On gfx11 its values live in the halves of VGPRs.
#include "work_item.h"

KERNEL halves(global const half *in, global const half *taps, global half2 *out, uint steps) {
  half low = 0, high = 1;
  uint at = global_id();
#pragma nounroll
  for (uint step = 0; step < steps; ++step, at += GROUP_SIZE)
    for (uint tap = 0; tap < 4; ++tap) {
      half x = (in + at)[tap * 64], weight = (taps + at)[tap * 64];
      low = low * weight + x;
      high = __builtin_fmaxf16(high, x * x) - low;
    }
  out[global_id()] = (half2)(low, high);
}
