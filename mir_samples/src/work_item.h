// What the samples need from a device library, in terms of clang's builtins.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define GROUP_SIZE 256
#define KERNEL __attribute__((amdgpu_flat_work_group_size(1, GROUP_SIZE))) kernel void

#define local_id() __builtin_amdgcn_workitem_id_x()
#define group_id() __builtin_amdgcn_workgroup_id_x()
#define global_id() (group_id() * GROUP_SIZE + local_id())
#define group_barrier()                                     \
  do {                                                      \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");  \
    __builtin_amdgcn_s_barrier();                           \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");  \
  } while (0)
