// The pull of every body on one. It uses clang's builtins, so it needs no device library.
#define GROUP 256

__attribute__((reqd_work_group_size(GROUP, 1, 1)))
kernel void gravity(global const float4 *bodies, global float4 *pull, int count) {
  local float4 tile[GROUP];
  const int lane = __builtin_amdgcn_workitem_id_x();
  const int self = __builtin_amdgcn_workgroup_id_x() * GROUP + lane;
  const float3 here = bodies[self].xyz;
  float3 sum = 0;
  for (int first = 0; first < count; first += GROUP) {
    tile[lane] = bodies[first + lane];
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#pragma unroll 8
    for (int other = 0; other < GROUP; ++other) {
      const float3 to = tile[other].xyz - here;
      const float nearness = __builtin_amdgcn_rsqf(to.x * to.x + to.y * to.y + to.z * to.z + 1e-4f);
      sum += to * (tile[other].w * nearness * nearness * nearness);
    }
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  }
  pull[self] = (float4)(sum, 0);
}
