// Each lane walks its own chain of table entries, for its own number of steps, through a branch.
#include "work_item.h"

KERNEL divergent_loop(global const uint *links, global const float *weights, global float *out) {
  uint node = global_id();
  float sum = 0, scale = 1;
#pragma nounroll
  for (uint left = links[node] % 16; left; --left) {
    uint link = links[node % 4096];
    if (link & 1) {
      sum += scale * weights[link % 1024] * weights[(link >> 10) % 1024];
      node = 3 * link + 1;
    } else {
      scale *= weights[(link >> 4) % 1024];
      out[65536 + global_id()] = scale;
      node = link / 2 + links[(link >> 8) % 4096];
    }
  }
  out[global_id()] = sum;
}
