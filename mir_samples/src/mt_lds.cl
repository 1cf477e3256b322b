// A Mersenne-Twister-style generator whose state is a ring in LDS. Every step reads the ring, looks up
// two small tables and writes the ring back, so each short-lived value waits for a load.
#include "work_item.h"

#define RING 1024
#define LAG 351
#define WORDS_PER_STEP 2

KERNEL mt_lds(global const uint *seeds, global const uint *tables, global uint *out, uint pick, uint steps) {
  local uint ring[RING], twist[16], temper[16];
  uint lane = local_id();
  for (uint i = 0; i < RING; i += GROUP_SIZE)
    ring[i + lane] = seeds[group_id() * RING + i + lane];
  twist[lane % 16] = tables[lane % 16];
  temper[lane % 16] = tables[16 + lane % 16];
  group_barrier();

  uint head = lane;
  global uint *next = out + global_id();
#pragma nounroll
  for (uint step = 0; step < steps; ++step) {
    uint fresh[WORDS_PER_STEP], result[WORDS_PER_STEP];
    for (uint word = 0; word < WORDS_PER_STEP; ++word) {
      uint at = head + word * GROUP_SIZE;
      uint x = (ring[at % RING] & 0xfff80000) ^ ring[(at + 1) % RING];
      x ^= x << 13;
      x ^= ring[(at + pick) % RING] >> 4;
      fresh[word] = x ^ twist[x % 16];
      uint t = ring[(at + pick - 1) % RING];
      t ^= t >> 16;
      t ^= t >> 8;
      result[word] = fresh[word] ^ temper[t % 16];
    }
    group_barrier();
    for (uint word = 0; word < WORDS_PER_STEP; ++word) {
      ring[(head + word * GROUP_SIZE + LAG) % RING] = fresh[word];
      next[word * 65536] = result[word];
    }
    group_barrier();
    head += WORDS_PER_STEP * GROUP_SIZE;
    next += WORDS_PER_STEP * 65536;
  }
}
