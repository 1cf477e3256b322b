; ModuleID = '<stdin>'
source_filename = "src/wave_reduce.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: convergent nofree norecurse nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @wave_reduce(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef writeonly align 4 captures(none) %1, i32 noundef %2) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = shl i32 %4, 8
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = icmp eq i32 %2, 0
  br i1 %8, label %9, label %17

9:                                                ; preds = %17, %3
  %10 = phi i32 [ %7, %3 ], [ %39, %17 ]
  %11 = phi i32 [ 0, %3 ], [ %37, %17 ]
  %12 = zext i32 %10 to i64
  %13 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %12
  %14 = load i32, ptr addrspace(1) %13, align 4, !tbaa !4, !amdgpu.noclobber !12
  %15 = and i32 %14, 1
  %16 = icmp eq i32 %15, 0
  br i1 %16, label %56, label %41

17:                                               ; preds = %17, %3
  %18 = phi i32 [ %37, %17 ], [ 0, %3 ]
  %19 = phi i32 [ %38, %17 ], [ 0, %3 ]
  %20 = phi i32 [ %39, %17 ], [ %7, %3 ]
  %21 = zext i32 %20 to i64
  %22 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %21
  %23 = load i32, ptr addrspace(1) %22, align 4, !tbaa !4, !amdgpu.noclobber !12
  %24 = add i32 %20, 256
  %25 = zext i32 %24 to i64
  %26 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %25
  %27 = load i32, ptr addrspace(1) %26, align 4, !tbaa !4, !amdgpu.noclobber !12
  %28 = mul i32 %27, %23
  %29 = tail call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %28, i32 273, i32 15, i32 15, i1 false)
  %30 = add i32 %29, %28
  %31 = tail call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %30, i32 274, i32 15, i32 15, i1 false)
  %32 = add i32 %30, %31
  %33 = tail call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %32, i32 276, i32 15, i32 15, i1 false)
  %34 = add i32 %32, %33
  %35 = tail call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %34, i32 280, i32 15, i32 15, i1 false)
  %36 = add i32 %34, %35
  %37 = xor i32 %36, %18
  %38 = add nuw i32 %19, 1
  %39 = add i32 %20, 512
  %40 = icmp eq i32 %38, %2
  br i1 %40, label %9, label %17, !llvm.loop !13

41:                                               ; preds = %9
  %42 = tail call i32 @llvm.amdgcn.set.inactive.i32(i32 noundef %11, i32 noundef 0) #4
  %43 = tail call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %42, i32 273, i32 15, i32 15, i1 false)
  %44 = add i32 %43, %42
  %45 = tail call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %44, i32 274, i32 15, i32 15, i1 false)
  %46 = add i32 %44, %45
  %47 = tail call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %46, i32 276, i32 15, i32 15, i1 false)
  %48 = add i32 %46, %47
  %49 = tail call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %48, i32 280, i32 15, i32 15, i1 false)
  %50 = add i32 %48, %49
  %51 = tail call i32 @llvm.amdgcn.readlane.i32(i32 %50, i32 15)
  %52 = tail call i32 @llvm.amdgcn.readlane.i32(i32 %50, i32 31)
  %53 = add nsw i32 %52, %51
  %54 = tail call i32 @llvm.amdgcn.strict.wwm.i32(i32 noundef %53) #4
  %55 = add i32 %54, %11
  br label %56

56:                                               ; preds = %41, %9
  %57 = phi i32 [ %55, %41 ], [ %11, %9 ]
  %58 = zext i32 %7 to i64
  %59 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %58
  store i32 %57, ptr addrspace(1) %59, align 4, !tbaa !4
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: convergent nocallback nofree nounwind willreturn memory(none)
declare i32 @llvm.amdgcn.set.inactive.i32(i32, i32) #2

; Function Attrs: convergent nocallback nofree nounwind speculatable willreturn memory(none)
declare i32 @llvm.amdgcn.strict.wwm.i32(i32) #3

; Function Attrs: convergent nocallback nofree nounwind willreturn memory(none)
declare i32 @llvm.amdgcn.readlane.i32(i32, i32) #2

; Function Attrs: convergent nocallback nofree nounwind willreturn memory(none)
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32 immarg, i32 immarg, i32 immarg, i1 immarg) #2

attributes #0 = { convergent nofree norecurse nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx1100" "target-features"="+16-bit-insts,+atomic-fadd-rtn-insts,+atomic-fmin-fmax-global-f32,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot10-insts,+dot12-insts,+dot5-insts,+dot7-insts,+dot8-insts,+dot9-insts,+dpp,+gfx10-3-insts,+gfx10-insts,+gfx11-insts,+gfx8-insts,+gfx9-insts,+lerp-inst,+qsad-insts,+sad-insts,+wavefrontsize32" "uniform-work-group-size"="false" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nocallback nofree nounwind willreturn memory(none) }
attributes #3 = { convergent nocallback nofree nounwind speculatable willreturn memory(none) }
attributes #4 = { convergent nounwind }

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
!8 = !{i32 1, i32 1, i32 0}
!9 = !{!"none", !"none", !"none"}
!10 = !{!"uint*", !"uint*", !"uint"}
!11 = !{!"const", !"", !""}
!12 = !{}
!13 = distinct !{!13, !14}
!14 = !{!"llvm.loop.unroll.disable"}
