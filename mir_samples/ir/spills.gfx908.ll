; ModuleID = '<stdin>'
source_filename = "src/spills.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @spills(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef readonly align 4 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = shl i32 %5, 8
  %7 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = icmp eq i32 %3, 0
  br i1 %9, label %87, label %10

10:                                               ; preds = %10, %4
  %11 = phi float [ %43, %10 ], [ 0.000000e+00, %4 ]
  %12 = phi float [ %46, %10 ], [ 0.000000e+00, %4 ]
  %13 = phi float [ %49, %10 ], [ 0.000000e+00, %4 ]
  %14 = phi float [ %52, %10 ], [ 0.000000e+00, %4 ]
  %15 = phi float [ %55, %10 ], [ 0.000000e+00, %4 ]
  %16 = phi float [ %58, %10 ], [ 0.000000e+00, %4 ]
  %17 = phi float [ %59, %10 ], [ 0.000000e+00, %4 ]
  %18 = phi float [ %60, %10 ], [ 0.000000e+00, %4 ]
  %19 = phi float [ %61, %10 ], [ 0.000000e+00, %4 ]
  %20 = phi float [ %62, %10 ], [ 0.000000e+00, %4 ]
  %21 = phi float [ %65, %10 ], [ 0.000000e+00, %4 ]
  %22 = phi float [ %66, %10 ], [ 0.000000e+00, %4 ]
  %23 = phi float [ %67, %10 ], [ 0.000000e+00, %4 ]
  %24 = phi float [ %68, %10 ], [ 0.000000e+00, %4 ]
  %25 = phi float [ %69, %10 ], [ 0.000000e+00, %4 ]
  %26 = phi float [ %72, %10 ], [ 0.000000e+00, %4 ]
  %27 = phi float [ %73, %10 ], [ 0.000000e+00, %4 ]
  %28 = phi float [ %74, %10 ], [ 0.000000e+00, %4 ]
  %29 = phi float [ %75, %10 ], [ 0.000000e+00, %4 ]
  %30 = phi float [ %76, %10 ], [ 0.000000e+00, %4 ]
  %31 = phi float [ %79, %10 ], [ 0.000000e+00, %4 ]
  %32 = phi float [ %80, %10 ], [ 0.000000e+00, %4 ]
  %33 = phi float [ %81, %10 ], [ 0.000000e+00, %4 ]
  %34 = phi float [ %82, %10 ], [ 0.000000e+00, %4 ]
  %35 = phi float [ %83, %10 ], [ 0.000000e+00, %4 ]
  %36 = phi i32 [ %84, %10 ], [ 0, %4 ]
  %37 = phi i32 [ %85, %10 ], [ %8, %4 ]
  %38 = zext i32 %37 to i64
  %39 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %38
  %40 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %38
  %41 = load float, ptr addrspace(1) %39, align 4, !tbaa !12, !amdgpu.noclobber !14
  %42 = load float, ptr addrspace(1) %40, align 4, !tbaa !12
  %43 = tail call float @llvm.fmuladd.f32(float %41, float %42, float %11)
  %44 = getelementptr inbounds nuw i8, ptr addrspace(1) %40, i64 256
  %45 = load float, ptr addrspace(1) %44, align 4, !tbaa !12
  %46 = tail call float @llvm.fmuladd.f32(float %41, float %45, float %12)
  %47 = getelementptr inbounds nuw i8, ptr addrspace(1) %40, i64 512
  %48 = load float, ptr addrspace(1) %47, align 4, !tbaa !12
  %49 = tail call float @llvm.fmuladd.f32(float %41, float %48, float %13)
  %50 = getelementptr inbounds nuw i8, ptr addrspace(1) %40, i64 768
  %51 = load float, ptr addrspace(1) %50, align 4, !tbaa !12
  %52 = tail call float @llvm.fmuladd.f32(float %41, float %51, float %14)
  %53 = getelementptr inbounds nuw i8, ptr addrspace(1) %40, i64 1024
  %54 = load float, ptr addrspace(1) %53, align 4, !tbaa !12
  %55 = tail call float @llvm.fmuladd.f32(float %41, float %54, float %15)
  %56 = getelementptr inbounds nuw i8, ptr addrspace(1) %39, i64 256
  %57 = load float, ptr addrspace(1) %56, align 4, !tbaa !12, !amdgpu.noclobber !14
  %58 = tail call float @llvm.fmuladd.f32(float %57, float %42, float %16)
  %59 = tail call float @llvm.fmuladd.f32(float %57, float %45, float %17)
  %60 = tail call float @llvm.fmuladd.f32(float %57, float %48, float %18)
  %61 = tail call float @llvm.fmuladd.f32(float %57, float %51, float %19)
  %62 = tail call float @llvm.fmuladd.f32(float %57, float %54, float %20)
  %63 = getelementptr inbounds nuw i8, ptr addrspace(1) %39, i64 512
  %64 = load float, ptr addrspace(1) %63, align 4, !tbaa !12, !amdgpu.noclobber !14
  %65 = tail call float @llvm.fmuladd.f32(float %64, float %42, float %21)
  %66 = tail call float @llvm.fmuladd.f32(float %64, float %45, float %22)
  %67 = tail call float @llvm.fmuladd.f32(float %64, float %48, float %23)
  %68 = tail call float @llvm.fmuladd.f32(float %64, float %51, float %24)
  %69 = tail call float @llvm.fmuladd.f32(float %64, float %54, float %25)
  %70 = getelementptr inbounds nuw i8, ptr addrspace(1) %39, i64 768
  %71 = load float, ptr addrspace(1) %70, align 4, !tbaa !12, !amdgpu.noclobber !14
  %72 = tail call float @llvm.fmuladd.f32(float %71, float %42, float %26)
  %73 = tail call float @llvm.fmuladd.f32(float %71, float %45, float %27)
  %74 = tail call float @llvm.fmuladd.f32(float %71, float %48, float %28)
  %75 = tail call float @llvm.fmuladd.f32(float %71, float %51, float %29)
  %76 = tail call float @llvm.fmuladd.f32(float %71, float %54, float %30)
  %77 = getelementptr inbounds nuw i8, ptr addrspace(1) %39, i64 1024
  %78 = load float, ptr addrspace(1) %77, align 4, !tbaa !12, !amdgpu.noclobber !14
  %79 = tail call float @llvm.fmuladd.f32(float %78, float %42, float %31)
  %80 = tail call float @llvm.fmuladd.f32(float %78, float %45, float %32)
  %81 = tail call float @llvm.fmuladd.f32(float %78, float %48, float %33)
  %82 = tail call float @llvm.fmuladd.f32(float %78, float %51, float %34)
  %83 = tail call float @llvm.fmuladd.f32(float %78, float %54, float %35)
  %84 = add nuw i32 %36, 1
  %85 = add i32 %37, 1280
  %86 = icmp eq i32 %84, %3
  br i1 %86, label %87, label %10, !llvm.loop !15

87:                                               ; preds = %10, %4
  %88 = phi float [ 0.000000e+00, %4 ], [ %43, %10 ]
  %89 = phi float [ 0.000000e+00, %4 ], [ %46, %10 ]
  %90 = phi float [ 0.000000e+00, %4 ], [ %49, %10 ]
  %91 = phi float [ 0.000000e+00, %4 ], [ %52, %10 ]
  %92 = phi float [ 0.000000e+00, %4 ], [ %55, %10 ]
  %93 = phi float [ 0.000000e+00, %4 ], [ %58, %10 ]
  %94 = phi float [ 0.000000e+00, %4 ], [ %59, %10 ]
  %95 = phi float [ 0.000000e+00, %4 ], [ %60, %10 ]
  %96 = phi float [ 0.000000e+00, %4 ], [ %61, %10 ]
  %97 = phi float [ 0.000000e+00, %4 ], [ %62, %10 ]
  %98 = phi float [ 0.000000e+00, %4 ], [ %65, %10 ]
  %99 = phi float [ 0.000000e+00, %4 ], [ %66, %10 ]
  %100 = phi float [ 0.000000e+00, %4 ], [ %67, %10 ]
  %101 = phi float [ 0.000000e+00, %4 ], [ %68, %10 ]
  %102 = phi float [ 0.000000e+00, %4 ], [ %69, %10 ]
  %103 = phi float [ 0.000000e+00, %4 ], [ %72, %10 ]
  %104 = phi float [ 0.000000e+00, %4 ], [ %73, %10 ]
  %105 = phi float [ 0.000000e+00, %4 ], [ %74, %10 ]
  %106 = phi float [ 0.000000e+00, %4 ], [ %75, %10 ]
  %107 = phi float [ 0.000000e+00, %4 ], [ %76, %10 ]
  %108 = phi float [ 0.000000e+00, %4 ], [ %79, %10 ]
  %109 = phi float [ 0.000000e+00, %4 ], [ %80, %10 ]
  %110 = phi float [ 0.000000e+00, %4 ], [ %81, %10 ]
  %111 = phi float [ 0.000000e+00, %4 ], [ %82, %10 ]
  %112 = phi float [ 0.000000e+00, %4 ], [ %83, %10 ]
  %113 = mul i32 %8, 25
  %114 = zext i32 %113 to i64
  %115 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %114
  store float %88, ptr addrspace(1) %115, align 4, !tbaa !12
  %116 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 4
  store float %89, ptr addrspace(1) %116, align 4, !tbaa !12
  %117 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 8
  store float %90, ptr addrspace(1) %117, align 4, !tbaa !12
  %118 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 12
  store float %91, ptr addrspace(1) %118, align 4, !tbaa !12
  %119 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 16
  store float %92, ptr addrspace(1) %119, align 4, !tbaa !12
  %120 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 20
  store float %93, ptr addrspace(1) %120, align 4, !tbaa !12
  %121 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 24
  store float %94, ptr addrspace(1) %121, align 4, !tbaa !12
  %122 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 28
  store float %95, ptr addrspace(1) %122, align 4, !tbaa !12
  %123 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 32
  store float %96, ptr addrspace(1) %123, align 4, !tbaa !12
  %124 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 36
  store float %97, ptr addrspace(1) %124, align 4, !tbaa !12
  %125 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 40
  store float %98, ptr addrspace(1) %125, align 4, !tbaa !12
  %126 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 44
  store float %99, ptr addrspace(1) %126, align 4, !tbaa !12
  %127 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 48
  store float %100, ptr addrspace(1) %127, align 4, !tbaa !12
  %128 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 52
  store float %101, ptr addrspace(1) %128, align 4, !tbaa !12
  %129 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 56
  store float %102, ptr addrspace(1) %129, align 4, !tbaa !12
  %130 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 60
  store float %103, ptr addrspace(1) %130, align 4, !tbaa !12
  %131 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 64
  store float %104, ptr addrspace(1) %131, align 4, !tbaa !12
  %132 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 68
  store float %105, ptr addrspace(1) %132, align 4, !tbaa !12
  %133 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 72
  store float %106, ptr addrspace(1) %133, align 4, !tbaa !12
  %134 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 76
  store float %107, ptr addrspace(1) %134, align 4, !tbaa !12
  %135 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 80
  store float %108, ptr addrspace(1) %135, align 4, !tbaa !12
  %136 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 84
  store float %109, ptr addrspace(1) %136, align 4, !tbaa !12
  %137 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 88
  store float %110, ptr addrspace(1) %137, align 4, !tbaa !12
  %138 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 92
  store float %111, ptr addrspace(1) %138, align 4, !tbaa !12
  %139 = getelementptr inbounds nuw i8, ptr addrspace(1) %115, i64 96
  store float %112, ptr addrspace(1) %139, align 4, !tbaa !12
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #2

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-num-vgpr"="24" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx908" "target-features"="+16-bit-insts,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+gfx8-insts,+gfx9-insts,+lerp-inst,+mai-insts,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize64" "uniform-work-group-size"="false" }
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
!10 = !{!"float*", !"float*", !"float*", !"uint"}
!11 = !{!"const", !"const", !"", !""}
!12 = !{!13, !13, i64 0}
!13 = !{!"float", !6, i64 0}
!14 = !{}
!15 = distinct !{!15, !16}
!16 = !{!"llvm.loop.unroll.disable"}
