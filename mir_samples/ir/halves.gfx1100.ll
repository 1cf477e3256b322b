; ModuleID = '<stdin>'
source_filename = "src/halves.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @halves(ptr addrspace(1) noundef readonly align 2 captures(none) %0, ptr addrspace(1) noundef readonly align 2 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !11 !kernel_arg_type_qual !12 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = shl i32 %5, 8
  %7 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = icmp eq i32 %3, 0
  br i1 %9, label %51, label %10

10:                                               ; preds = %10, %4
  %11 = phi half [ %44, %10 ], [ 0xH0000, %4 ]
  %12 = phi half [ %47, %10 ], [ 0xH3C00, %4 ]
  %13 = phi i32 [ %49, %10 ], [ %8, %4 ]
  %14 = phi i32 [ %48, %10 ], [ 0, %4 ]
  %15 = zext i32 %13 to i64
  %16 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %15
  %17 = getelementptr inbounds nuw half, ptr addrspace(1) %1, i64 %15
  %18 = load half, ptr addrspace(1) %16, align 2, !tbaa !13, !amdgpu.noclobber !15
  %19 = load half, ptr addrspace(1) %17, align 2, !tbaa !13, !amdgpu.noclobber !15
  %20 = tail call half @llvm.fmuladd.f16(half %11, half %19, half %18)
  %21 = fmul half %18, %18
  %22 = tail call half @llvm.maxnum.f16(half %12, half %21)
  %23 = fsub half %22, %20
  %24 = getelementptr inbounds nuw i8, ptr addrspace(1) %16, i64 128
  %25 = load half, ptr addrspace(1) %24, align 2, !tbaa !13, !amdgpu.noclobber !15
  %26 = getelementptr inbounds nuw i8, ptr addrspace(1) %17, i64 128
  %27 = load half, ptr addrspace(1) %26, align 2, !tbaa !13, !amdgpu.noclobber !15
  %28 = tail call half @llvm.fmuladd.f16(half %20, half %27, half %25)
  %29 = fmul half %25, %25
  %30 = tail call half @llvm.maxnum.f16(half %23, half %29)
  %31 = fsub half %30, %28
  %32 = getelementptr inbounds nuw i8, ptr addrspace(1) %16, i64 256
  %33 = load half, ptr addrspace(1) %32, align 2, !tbaa !13, !amdgpu.noclobber !15
  %34 = getelementptr inbounds nuw i8, ptr addrspace(1) %17, i64 256
  %35 = load half, ptr addrspace(1) %34, align 2, !tbaa !13, !amdgpu.noclobber !15
  %36 = tail call half @llvm.fmuladd.f16(half %28, half %35, half %33)
  %37 = fmul half %33, %33
  %38 = tail call half @llvm.maxnum.f16(half %31, half %37)
  %39 = fsub half %38, %36
  %40 = getelementptr inbounds nuw i8, ptr addrspace(1) %16, i64 384
  %41 = load half, ptr addrspace(1) %40, align 2, !tbaa !13, !amdgpu.noclobber !15
  %42 = getelementptr inbounds nuw i8, ptr addrspace(1) %17, i64 384
  %43 = load half, ptr addrspace(1) %42, align 2, !tbaa !13, !amdgpu.noclobber !15
  %44 = tail call half @llvm.fmuladd.f16(half %36, half %43, half %41)
  %45 = fmul half %41, %41
  %46 = tail call half @llvm.maxnum.f16(half %39, half %45)
  %47 = fsub half %46, %44
  %48 = add nuw i32 %14, 1
  %49 = add i32 %13, 256
  %50 = icmp eq i32 %48, %3
  br i1 %50, label %51, label %10, !llvm.loop !16

51:                                               ; preds = %10, %4
  %52 = phi half [ 0xH3C00, %4 ], [ %47, %10 ]
  %53 = phi half [ 0xH0000, %4 ], [ %44, %10 ]
  %54 = insertelement <2 x half> poison, half %53, i64 0
  %55 = insertelement <2 x half> %54, half %52, i64 1
  %56 = zext i32 %8 to i64
  %57 = getelementptr inbounds nuw <2 x half>, ptr addrspace(1) %2, i64 %56
  store <2 x half> %55, ptr addrspace(1) %57, align 4, !tbaa !18
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare half @llvm.fmuladd.f16(half, half, half) #2

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare half @llvm.maxnum.f16(half, half) #2

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx1100" "target-features"="+16-bit-insts,+atomic-fadd-rtn-insts,+atomic-fmin-fmax-global-f32,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot10-insts,+dot12-insts,+dot5-insts,+dot7-insts,+dot8-insts,+dot9-insts,+dpp,+gfx10-3-insts,+gfx10-insts,+gfx11-insts,+gfx8-insts,+gfx9-insts,+lerp-inst,+qsad-insts,+sad-insts,+wavefrontsize32" "uniform-work-group-size"="false" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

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
!10 = !{!"half*", !"half*", !"half2*", !"uint"}
!11 = !{!"half*", !"half*", !"half __attribute__((ext_vector_type(2)))*", !"uint"}
!12 = !{!"const", !"const", !"", !""}
!13 = !{!14, !14, i64 0}
!14 = !{!"half", !6, i64 0}
!15 = !{}
!16 = distinct !{!16, !17}
!17 = !{!"llvm.loop.unroll.disable"}
!18 = !{!6, !6, i64 0}
