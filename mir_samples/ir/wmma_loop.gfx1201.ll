; ModuleID = '<stdin>'
source_filename = "src/wmma_loop.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: convergent nofree norecurse nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @wmma_loop(ptr addrspace(1) noundef readonly align 16 captures(none) %0, ptr addrspace(1) noundef readonly align 16 captures(none) %1, ptr addrspace(1) noundef writeonly align 32 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !11 !kernel_arg_type_qual !12 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = shl i32 %5, 8
  %7 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = shl i32 %3, 1
  %10 = icmp eq i32 %9, 0
  br i1 %10, label %42, label %11

11:                                               ; preds = %11, %4
  %12 = phi i32 [ %39, %11 ], [ 0, %4 ]
  %13 = phi i32 [ %40, %11 ], [ %8, %4 ]
  %14 = phi <8 x float> [ %38, %11 ], [ zeroinitializer, %4 ]
  %15 = phi <8 x float> [ %33, %11 ], [ zeroinitializer, %4 ]
  %16 = zext i32 %13 to i64
  %17 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %0, i64 %16
  %18 = load <8 x half>, ptr addrspace(1) %17, align 16, !tbaa !13, !amdgpu.noclobber !14
  %19 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %1, i64 %16
  %20 = load <8 x half>, ptr addrspace(1) %19, align 16, !tbaa !13, !amdgpu.noclobber !14
  %21 = tail call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v8f16(<8 x half> %18, <8 x half> %20, <8 x float> %15)
  %22 = add i32 %13, 256
  %23 = zext i32 %22 to i64
  %24 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %1, i64 %23
  %25 = load <8 x half>, ptr addrspace(1) %24, align 16, !tbaa !13, !amdgpu.noclobber !14
  %26 = tail call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v8f16(<8 x half> %18, <8 x half> %25, <8 x float> %14)
  %27 = add i32 %13, 512
  %28 = zext i32 %27 to i64
  %29 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %0, i64 %28
  %30 = load <8 x half>, ptr addrspace(1) %29, align 16, !tbaa !13, !amdgpu.noclobber !14
  %31 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %1, i64 %28
  %32 = load <8 x half>, ptr addrspace(1) %31, align 16, !tbaa !13, !amdgpu.noclobber !14
  %33 = tail call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v8f16(<8 x half> %30, <8 x half> %32, <8 x float> %21)
  %34 = add i32 %13, 768
  %35 = zext i32 %34 to i64
  %36 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %1, i64 %35
  %37 = load <8 x half>, ptr addrspace(1) %36, align 16, !tbaa !13, !amdgpu.noclobber !14
  %38 = tail call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v8f16(<8 x half> %30, <8 x half> %37, <8 x float> %26)
  %39 = add nuw i32 %12, 2
  %40 = add i32 %13, 1024
  %41 = icmp eq i32 %39, %9
  br i1 %41, label %42, label %11, !llvm.loop !15

42:                                               ; preds = %11, %4
  %43 = phi <8 x float> [ zeroinitializer, %4 ], [ %33, %11 ]
  %44 = phi <8 x float> [ zeroinitializer, %4 ], [ %38, %11 ]
  %45 = shl i32 %8, 1
  %46 = zext i32 %45 to i64
  %47 = getelementptr inbounds nuw <8 x float>, ptr addrspace(1) %2, i64 %46
  store <8 x float> %43, ptr addrspace(1) %47, align 32, !tbaa !13
  %48 = or disjoint i32 %45, 1
  %49 = zext i32 %48 to i64
  %50 = getelementptr inbounds nuw <8 x float>, ptr addrspace(1) %2, i64 %49
  store <8 x float> %44, ptr addrspace(1) %50, align 32, !tbaa !13
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: convergent nocallback nocreateundeforpoison nofree nounwind willreturn memory(none)
declare <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v8f16(<8 x half>, <8 x half>, <8 x float>) #2

attributes #0 = { convergent nofree norecurse nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx1201" "target-features"="+16-bit-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-buffer-pk-add-bf16-inst,+atomic-ds-pk-add-16-insts,+atomic-fadd-rtn-insts,+atomic-flat-pk-add-16-insts,+atomic-fmin-fmax-global-f32,+atomic-global-pk-add-bf16-inst,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot10-insts,+dot11-insts,+dot12-insts,+dot7-insts,+dot8-insts,+dot9-insts,+dpp,+fp8-conversion-insts,+gfx10-3-insts,+gfx10-insts,+gfx11-insts,+gfx12-insts,+gfx8-insts,+gfx9-insts,+lerp-inst,+qsad-insts,+sad-insts,+wavefrontsize32" "uniform-work-group-size"="false" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nocallback nocreateundeforpoison nofree nounwind willreturn memory(none) }

!llvm.module.flags = !{!0, !1, !2}
!opencl.ocl.version = !{!3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 2, i32 0}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
!8 = !{i32 1, i32 1, i32 1, i32 0}
!9 = !{!"none", !"none", !"none", !"none"}
!10 = !{!"half8*", !"half8*", !"float8*", !"uint"}
!11 = !{!"half __attribute__((ext_vector_type(8)))*", !"half __attribute__((ext_vector_type(8)))*", !"float __attribute__((ext_vector_type(8)))*", !"uint"}
!12 = !{!"const", !"const", !"", !""}
!13 = !{!6, !6, i64 0}
!14 = !{}
!15 = distinct !{!15, !16}
!16 = !{!"llvm.loop.unroll.disable"}
