// A small loop, compiled with -g, so that DBG_VALUEs follow its variables.
#include "work_item.h"

KERNEL debug_info(global const float *x, global const float *y, global float *out, uint steps) {
  float sum = 0;
  uint at = global_id();
#pragma nounroll
  for (uint step = 0; step < steps; ++step, at += 2 * GROUP_SIZE) {
    float near = x[at] - y[at];
    float far = x[at + GROUP_SIZE] - y[at + GROUP_SIZE];
    float square = near * near + far * far;
    sum += square;
  }
  out[global_id()] = sum;
}
