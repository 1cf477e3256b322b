; ModuleID = '<stdin>'
source_filename = "src/mt_lds.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@mt_lds.ring = internal unnamed_addr addrspace(3) global [1024 x i32] undef, align 4
@mt_lds.twist = internal unnamed_addr addrspace(3) global [16 x i32] undef, align 4
@mt_lds.temper = internal unnamed_addr addrspace(3) global [16 x i32] undef, align 4

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @mt_lds(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef readonly align 4 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2, i32 noundef %3, i32 noundef %4) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %8 = shl i32 %7, 10
  %9 = or disjoint i32 %8, %6
  %10 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.ring, i32 %6
  %11 = zext i32 %9 to i64
  %12 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %11
  %13 = load i32, ptr addrspace(1) %12, align 4, !tbaa !4, !amdgpu.noclobber !12
  store i32 %13, ptr addrspace(3) %10, align 4, !tbaa !4
  %14 = add i32 %9, 256
  %15 = zext i32 %14 to i64
  %16 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %15
  %17 = load i32, ptr addrspace(1) %16, align 4, !tbaa !4, !amdgpu.noclobber !12
  %18 = getelementptr inbounds nuw i8, ptr addrspace(3) %10, i32 1024
  store i32 %17, ptr addrspace(3) %18, align 4, !tbaa !4
  %19 = add i32 %9, 512
  %20 = zext i32 %19 to i64
  %21 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %20
  %22 = load i32, ptr addrspace(1) %21, align 4, !tbaa !4, !amdgpu.noclobber !12
  %23 = getelementptr inbounds nuw i8, ptr addrspace(3) %10, i32 2048
  store i32 %22, ptr addrspace(3) %23, align 4, !tbaa !4
  %24 = add i32 %9, 768
  %25 = zext i32 %24 to i64
  %26 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %25
  %27 = load i32, ptr addrspace(1) %26, align 4, !tbaa !4, !amdgpu.noclobber !12
  %28 = getelementptr inbounds nuw i8, ptr addrspace(3) %10, i32 3072
  store i32 %27, ptr addrspace(3) %28, align 4, !tbaa !4
  %29 = and i32 %6, 15
  %30 = zext nneg i32 %29 to i64
  %31 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %30
  %32 = load i32, ptr addrspace(1) %31, align 4, !tbaa !4, !amdgpu.noclobber !12
  %33 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.twist, i32 %29
  store i32 %32, ptr addrspace(3) %33, align 4, !tbaa !4
  %34 = getelementptr inbounds nuw i8, ptr addrspace(1) %31, i64 64
  %35 = load i32, ptr addrspace(1) %34, align 4, !tbaa !4, !amdgpu.noclobber !12
  %36 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.temper, i32 %29
  store i32 %35, ptr addrspace(3) %36, align 4, !tbaa !4
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %37 = icmp eq i32 %4, 0
  br i1 %37, label %125, label %38

38:                                               ; preds = %5
  %39 = shl i32 %7, 8
  %40 = add i32 %39, %6
  %41 = zext i32 %40 to i64
  %42 = getelementptr inbounds nuw i32, ptr addrspace(1) %2, i64 %41
  br label %43

43:                                               ; preds = %43, %38
  %44 = phi i32 [ %121, %43 ], [ %6, %38 ]
  %45 = phi ptr addrspace(1) [ %122, %43 ], [ %42, %38 ]
  %46 = phi i32 [ %123, %43 ], [ 0, %38 ]
  %47 = and i32 %44, 1023
  %48 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.ring, i32 %47
  %49 = load i32, ptr addrspace(3) %48, align 4, !tbaa !4
  %50 = and i32 %49, -524288
  %51 = add i32 %44, 1
  %52 = and i32 %51, 1023
  %53 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.ring, i32 %52
  %54 = load i32, ptr addrspace(3) %53, align 4, !tbaa !4
  %55 = shl i32 %54, 13
  %56 = add i32 %44, %3
  %57 = and i32 %56, 1023
  %58 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.ring, i32 %57
  %59 = load i32, ptr addrspace(3) %58, align 4, !tbaa !4
  %60 = lshr i32 %59, 4
  %61 = xor i32 %50, %55
  %62 = xor i32 %61, %60
  %63 = xor i32 %62, %54
  %64 = and i32 %63, 15
  %65 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.twist, i32 %64
  %66 = load i32, ptr addrspace(3) %65, align 4, !tbaa !4
  %67 = xor i32 %63, %66
  %68 = add i32 %56, 1023
  %69 = and i32 %68, 1023
  %70 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.ring, i32 %69
  %71 = load i32, ptr addrspace(3) %70, align 4, !tbaa !4
  %72 = lshr i32 %71, 16
  %73 = xor i32 %72, %71
  %74 = lshr i32 %73, 8
  %75 = xor i32 %74, %73
  %76 = and i32 %75, 15
  %77 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.temper, i32 %76
  %78 = load i32, ptr addrspace(3) %77, align 4, !tbaa !4
  %79 = xor i32 %67, %78
  %80 = add i32 %44, 256
  %81 = and i32 %80, 1023
  %82 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.ring, i32 %81
  %83 = load i32, ptr addrspace(3) %82, align 4, !tbaa !4
  %84 = and i32 %83, -524288
  %85 = add i32 %44, 257
  %86 = and i32 %85, 1023
  %87 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.ring, i32 %86
  %88 = load i32, ptr addrspace(3) %87, align 4, !tbaa !4
  %89 = shl i32 %88, 13
  %90 = add i32 %80, %3
  %91 = and i32 %90, 1023
  %92 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.ring, i32 %91
  %93 = load i32, ptr addrspace(3) %92, align 4, !tbaa !4
  %94 = lshr i32 %93, 4
  %95 = xor i32 %84, %89
  %96 = xor i32 %95, %94
  %97 = xor i32 %96, %88
  %98 = and i32 %97, 15
  %99 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.twist, i32 %98
  %100 = load i32, ptr addrspace(3) %99, align 4, !tbaa !4
  %101 = xor i32 %97, %100
  %102 = add i32 %90, 1023
  %103 = and i32 %102, 1023
  %104 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.ring, i32 %103
  %105 = load i32, ptr addrspace(3) %104, align 4, !tbaa !4
  %106 = lshr i32 %105, 16
  %107 = xor i32 %106, %105
  %108 = lshr i32 %107, 8
  %109 = xor i32 %108, %107
  %110 = and i32 %109, 15
  %111 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.temper, i32 %110
  %112 = load i32, ptr addrspace(3) %111, align 4, !tbaa !4
  %113 = xor i32 %101, %112
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %114 = add i32 %44, 351
  %115 = and i32 %114, 1023
  %116 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.ring, i32 %115
  store i32 %67, ptr addrspace(3) %116, align 4, !tbaa !4
  store i32 %79, ptr addrspace(1) %45, align 4, !tbaa !4
  %117 = add i32 %44, 607
  %118 = and i32 %117, 1023
  %119 = getelementptr inbounds nuw i32, ptr addrspace(3) @mt_lds.ring, i32 %118
  store i32 %101, ptr addrspace(3) %119, align 4, !tbaa !4
  %120 = getelementptr inbounds nuw i8, ptr addrspace(1) %45, i64 262144
  store i32 %113, ptr addrspace(1) %120, align 4, !tbaa !4
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %121 = add i32 %44, 512
  %122 = getelementptr inbounds nuw i8, ptr addrspace(1) %45, i64 524288
  %123 = add nuw i32 %46, 1
  %124 = icmp eq i32 %123, %4
  br i1 %124, label %125, label %43, !llvm.loop !13

125:                                              ; preds = %43, %5
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: convergent nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #2

attributes #0 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx1030" "target-features"="+16-bit-insts,+atomic-fmin-fmax-global-f32,+atomic-fmin-fmax-global-f64,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+gfx10-3-insts,+gfx10-insts,+gfx8-insts,+gfx9-insts,+lerp-inst,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize32" "uniform-work-group-size"="false" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nocallback nofree nounwind willreturn }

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
!8 = !{i32 1, i32 1, i32 1, i32 0, i32 0}
!9 = !{!"none", !"none", !"none", !"none", !"none"}
!10 = !{!"uint*", !"uint*", !"uint*", !"uint", !"uint"}
!11 = !{!"const", !"const", !"", !"", !""}
!12 = !{}
!13 = distinct !{!13, !14}
!14 = !{!"llvm.loop.unroll.disable"}
