; ModuleID = '<stdin>'
source_filename = "src/mfma_loop.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: convergent nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @mfma_loop(ptr addrspace(1) noundef readonly align 8 captures(none) %0, ptr addrspace(1) noundef readonly align 8 captures(none) %1, ptr addrspace(1) noundef writeonly align 16 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !11 !kernel_arg_type_qual !12 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = shl i32 %5, 8
  %7 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = shl i32 %3, 1
  %10 = icmp eq i32 %9, 0
  br i1 %10, label %52, label %11

11:                                               ; preds = %11, %4
  %12 = phi <4 x float> [ %48, %11 ], [ zeroinitializer, %4 ]
  %13 = phi <4 x float> [ %47, %11 ], [ zeroinitializer, %4 ]
  %14 = phi <4 x float> [ %44, %11 ], [ zeroinitializer, %4 ]
  %15 = phi <4 x float> [ %39, %11 ], [ zeroinitializer, %4 ]
  %16 = phi i32 [ %49, %11 ], [ 0, %4 ]
  %17 = phi i32 [ %50, %11 ], [ %8, %4 ]
  %18 = zext i32 %17 to i64
  %19 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %1, i64 %18
  %20 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %0, i64 %18
  %21 = load <4 x half>, ptr addrspace(1) %20, align 8, !tbaa !13, !amdgpu.noclobber !14
  %22 = load <4 x half>, ptr addrspace(1) %19, align 8, !tbaa !13
  %23 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %21, <4 x half> %22, <4 x float> %15, i32 0, i32 0, i32 0)
  %24 = add i32 %17, 256
  %25 = zext i32 %24 to i64
  %26 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %1, i64 %25
  %27 = load <4 x half>, ptr addrspace(1) %26, align 8, !tbaa !13
  %28 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %21, <4 x half> %27, <4 x float> %14, i32 0, i32 0, i32 0)
  %29 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %0, i64 %25
  %30 = load <4 x half>, ptr addrspace(1) %29, align 8, !tbaa !13, !amdgpu.noclobber !14
  %31 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %30, <4 x half> %22, <4 x float> %13, i32 0, i32 0, i32 0)
  %32 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %30, <4 x half> %27, <4 x float> %12, i32 0, i32 0, i32 0)
  %33 = add i32 %17, 512
  %34 = zext i32 %33 to i64
  %35 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %1, i64 %34
  %36 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %0, i64 %34
  %37 = load <4 x half>, ptr addrspace(1) %36, align 8, !tbaa !13, !amdgpu.noclobber !14
  %38 = load <4 x half>, ptr addrspace(1) %35, align 8, !tbaa !13
  %39 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %37, <4 x half> %38, <4 x float> %23, i32 0, i32 0, i32 0)
  %40 = add i32 %17, 768
  %41 = zext i32 %40 to i64
  %42 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %1, i64 %41
  %43 = load <4 x half>, ptr addrspace(1) %42, align 8, !tbaa !13
  %44 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %37, <4 x half> %43, <4 x float> %28, i32 0, i32 0, i32 0)
  %45 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %0, i64 %41
  %46 = load <4 x half>, ptr addrspace(1) %45, align 8, !tbaa !13, !amdgpu.noclobber !14
  %47 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %46, <4 x half> %38, <4 x float> %31, i32 0, i32 0, i32 0)
  %48 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %46, <4 x half> %43, <4 x float> %32, i32 0, i32 0, i32 0)
  %49 = add nuw i32 %16, 2
  %50 = add i32 %17, 1024
  %51 = icmp eq i32 %49, %9
  br i1 %51, label %52, label %11, !llvm.loop !15

52:                                               ; preds = %11, %4
  %53 = phi <4 x float> [ zeroinitializer, %4 ], [ %48, %11 ]
  %54 = phi <4 x float> [ zeroinitializer, %4 ], [ %47, %11 ]
  %55 = phi <4 x float> [ zeroinitializer, %4 ], [ %44, %11 ]
  %56 = phi <4 x float> [ zeroinitializer, %4 ], [ %39, %11 ]
  %57 = shl i32 %8, 2
  %58 = zext i32 %57 to i64
  %59 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %2, i64 %58
  store <4 x float> %56, ptr addrspace(1) %59, align 16, !tbaa !13
  %60 = or disjoint i32 %57, 1
  %61 = zext i32 %60 to i64
  %62 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %2, i64 %61
  store <4 x float> %55, ptr addrspace(1) %62, align 16, !tbaa !13
  %63 = or disjoint i32 %57, 2
  %64 = zext i32 %63 to i64
  %65 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %2, i64 %64
  store <4 x float> %54, ptr addrspace(1) %65, align 16, !tbaa !13
  %66 = or disjoint i32 %57, 3
  %67 = zext i32 %66 to i64
  %68 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %2, i64 %67
  store <4 x float> %53, ptr addrspace(1) %68, align 16, !tbaa !13
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: convergent nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none)
declare <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half>, <4 x half>, <4 x float>, i32 immarg, i32 immarg, i32 immarg) #2

attributes #0 = { convergent nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx908" "target-features"="+16-bit-insts,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+gfx8-insts,+gfx9-insts,+lerp-inst,+mai-insts,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize64" "uniform-work-group-size"="false" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none) }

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
!10 = !{!"half4*", !"half4*", !"float4*", !"uint"}
!11 = !{!"half __attribute__((ext_vector_type(4)))*", !"half __attribute__((ext_vector_type(4)))*", !"float __attribute__((ext_vector_type(4)))*", !"uint"}
!12 = !{!"const", !"const", !"", !""}
!13 = !{!6, !6, i64 0}
!14 = !{}
!15 = distinct !{!15, !16}
!16 = !{!"llvm.loop.unroll.disable"}
