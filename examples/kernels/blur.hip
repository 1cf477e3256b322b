// A 16-tap filter over a tile in LDS. It uses clang's builtins, so it needs no ROCm headers.
constexpr int TAPS = 16;
constexpr int GROUP = 256;

extern "C" __attribute__((global, amdgpu_flat_work_group_size(GROUP, GROUP))) void
blur(const float *__restrict__ in, const float *__restrict__ weights, float *__restrict__ out, int rows) {
  __attribute__((shared)) float tile[GROUP * TAPS];
  const int lane = __builtin_amdgcn_workitem_id_x();
  const int column = __builtin_amdgcn_workgroup_id_x() * GROUP + lane;
  for (int tap = 0; tap < TAPS; ++tap)
    tile[tap * GROUP + lane] = weights[tap * GROUP + lane];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");

  for (int row = 0; row < rows; ++row) {
    float sum = 0;
    for (int tap = 0; tap < TAPS; ++tap)
      sum += in[(row + tap) * 4096 + column] * tile[tap * GROUP + (lane + row) % GROUP];
    out[row * 4096 + column] = sum;
  }
}
