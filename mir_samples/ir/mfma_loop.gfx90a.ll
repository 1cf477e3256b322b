; ModuleID = '<stdin>'
source_filename = "src/mfma_loop.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: convergent norecurse nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @mfma_loop(ptr addrspace(1) noundef readonly align 8 captures(none) %0, ptr addrspace(1) noundef readonly align 8 captures(none) %1, ptr addrspace(1) noundef writeonly align 16 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !11 !kernel_arg_type_qual !12 {
  %5 = tail call <4 x float> asm "", "=a,0"(<4 x float> zeroinitializer) #3, !srcloc !13
  %6 = tail call <4 x float> asm "", "=a,0"(<4 x float> zeroinitializer) #3, !srcloc !13
  %7 = tail call <4 x float> asm "", "=a,0"(<4 x float> zeroinitializer) #3, !srcloc !13
  %8 = tail call <4 x float> asm "", "=a,0"(<4 x float> zeroinitializer) #3, !srcloc !13
  %9 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %10 = shl i32 %9, 8
  %11 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %12 = add i32 %10, %11
  %13 = shl i32 %3, 1
  %14 = icmp eq i32 %13, 0
  br i1 %14, label %56, label %15

15:                                               ; preds = %15, %4
  %16 = phi <4 x float> [ %52, %15 ], [ %8, %4 ]
  %17 = phi <4 x float> [ %51, %15 ], [ %7, %4 ]
  %18 = phi <4 x float> [ %48, %15 ], [ %6, %4 ]
  %19 = phi <4 x float> [ %43, %15 ], [ %5, %4 ]
  %20 = phi i32 [ %53, %15 ], [ 0, %4 ]
  %21 = phi i32 [ %54, %15 ], [ %12, %4 ]
  %22 = zext i32 %21 to i64
  %23 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %1, i64 %22
  %24 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %0, i64 %22
  %25 = load <4 x half>, ptr addrspace(1) %24, align 8, !tbaa !14, !amdgpu.noclobber !15
  %26 = load <4 x half>, ptr addrspace(1) %23, align 8, !tbaa !14
  %27 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %25, <4 x half> %26, <4 x float> %19, i32 0, i32 0, i32 0)
  %28 = add i32 %21, 256
  %29 = zext i32 %28 to i64
  %30 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %1, i64 %29
  %31 = load <4 x half>, ptr addrspace(1) %30, align 8, !tbaa !14
  %32 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %25, <4 x half> %31, <4 x float> %18, i32 0, i32 0, i32 0)
  %33 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %0, i64 %29
  %34 = load <4 x half>, ptr addrspace(1) %33, align 8, !tbaa !14, !amdgpu.noclobber !15
  %35 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %34, <4 x half> %26, <4 x float> %17, i32 0, i32 0, i32 0)
  %36 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %34, <4 x half> %31, <4 x float> %16, i32 0, i32 0, i32 0)
  %37 = add i32 %21, 512
  %38 = zext i32 %37 to i64
  %39 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %1, i64 %38
  %40 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %0, i64 %38
  %41 = load <4 x half>, ptr addrspace(1) %40, align 8, !tbaa !14, !amdgpu.noclobber !15
  %42 = load <4 x half>, ptr addrspace(1) %39, align 8, !tbaa !14
  %43 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %41, <4 x half> %42, <4 x float> %27, i32 0, i32 0, i32 0)
  %44 = add i32 %21, 768
  %45 = zext i32 %44 to i64
  %46 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %1, i64 %45
  %47 = load <4 x half>, ptr addrspace(1) %46, align 8, !tbaa !14
  %48 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %41, <4 x half> %47, <4 x float> %32, i32 0, i32 0, i32 0)
  %49 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %0, i64 %45
  %50 = load <4 x half>, ptr addrspace(1) %49, align 8, !tbaa !14, !amdgpu.noclobber !15
  %51 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %50, <4 x half> %42, <4 x float> %35, i32 0, i32 0, i32 0)
  %52 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %50, <4 x half> %47, <4 x float> %36, i32 0, i32 0, i32 0)
  %53 = add nuw i32 %20, 2
  %54 = add i32 %21, 1024
  %55 = icmp eq i32 %53, %13
  br i1 %55, label %56, label %15, !llvm.loop !16

56:                                               ; preds = %15, %4
  %57 = phi <4 x float> [ %8, %4 ], [ %52, %15 ]
  %58 = phi <4 x float> [ %7, %4 ], [ %51, %15 ]
  %59 = phi <4 x float> [ %6, %4 ], [ %48, %15 ]
  %60 = phi <4 x float> [ %5, %4 ], [ %43, %15 ]
  %61 = shl i32 %12, 2
  %62 = zext i32 %61 to i64
  %63 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %2, i64 %62
  store <4 x float> %60, ptr addrspace(1) %63, align 16, !tbaa !14
  %64 = or disjoint i32 %61, 1
  %65 = zext i32 %64 to i64
  %66 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %2, i64 %65
  store <4 x float> %59, ptr addrspace(1) %66, align 16, !tbaa !14
  %67 = or disjoint i32 %61, 2
  %68 = zext i32 %67 to i64
  %69 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %2, i64 %68
  store <4 x float> %58, ptr addrspace(1) %69, align 16, !tbaa !14
  %70 = or disjoint i32 %61, 3
  %71 = zext i32 %70 to i64
  %72 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %2, i64 %71
  store <4 x float> %57, ptr addrspace(1) %72, align 16, !tbaa !14
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: convergent nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none)
declare <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half>, <4 x half>, <4 x float>, i32 immarg, i32 immarg, i32 immarg) #2

attributes #0 = { convergent norecurse nounwind memory(argmem: readwrite) "amdgpu-agpr-alloc"="4" "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx90a" "target-features"="+16-bit-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-fadd-rtn-insts,+atomic-fmin-fmax-global-f64,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+gfx8-insts,+gfx9-insts,+gfx90a-insts,+lerp-inst,+mai-insts,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize64" "uniform-work-group-size"="false" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none) }
attributes #3 = { convergent nounwind memory(none) }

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
!13 = !{i64 366}
!14 = !{!6, !6, i64 0}
!15 = !{}
!16 = distinct !{!16, !17}
!17 = !{!"llvm.loop.unroll.disable"}
