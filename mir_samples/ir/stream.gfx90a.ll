; ModuleID = '<stdin>'
source_filename = "src/stream.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: readwrite)
define protected amdgpu_kernel void @stream(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef writeonly align 4 captures(none) %1, i32 noundef %2) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !12)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !15)
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = shl i32 %4, 8
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = icmp eq i32 %2, 0
  br i1 %8, label %101, label %9

9:                                                ; preds = %9, %3
  %10 = phi i32 [ %95, %9 ], [ 0, %3 ]
  %11 = phi i32 [ %98, %9 ], [ 0, %3 ]
  %12 = phi i32 [ %99, %9 ], [ %7, %3 ]
  %13 = zext i32 %12 to i64
  %14 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %13
  %15 = load i32, ptr addrspace(1) %14, align 4, !tbaa !4, !alias.scope !12, !noalias !15, !amdgpu.noclobber !17
  %16 = lshr i32 %15, 7
  %17 = xor i32 %16, %15
  %18 = mul i32 %17, 3
  %19 = add i32 %18, %10
  %20 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %13
  store i32 %17, ptr addrspace(1) %20, align 4, !tbaa !4, !alias.scope !15, !noalias !12
  %21 = add i32 %12, 256
  %22 = xor i32 %21, 1
  %23 = zext i32 %22 to i64
  %24 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %23
  %25 = load i32, ptr addrspace(1) %24, align 4, !tbaa !4, !alias.scope !12, !noalias !15, !amdgpu.noclobber !17
  %26 = lshr i32 %25, 7
  %27 = xor i32 %26, %25
  %28 = mul i32 %27, 5
  %29 = add i32 %28, %19
  %30 = zext i32 %21 to i64
  %31 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %30
  store i32 %27, ptr addrspace(1) %31, align 4, !tbaa !4, !alias.scope !15, !noalias !12
  %32 = add i32 %12, 512
  %33 = xor i32 %32, 2
  %34 = zext i32 %33 to i64
  %35 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %34
  %36 = load i32, ptr addrspace(1) %35, align 4, !tbaa !4, !alias.scope !12, !noalias !15, !amdgpu.noclobber !17
  %37 = lshr i32 %36, 7
  %38 = xor i32 %37, %36
  %39 = mul i32 %38, 7
  %40 = add i32 %39, %29
  %41 = zext i32 %32 to i64
  %42 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %41
  store i32 %38, ptr addrspace(1) %42, align 4, !tbaa !4, !alias.scope !15, !noalias !12
  %43 = add i32 %12, 768
  %44 = xor i32 %43, 3
  %45 = zext i32 %44 to i64
  %46 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %45
  %47 = load i32, ptr addrspace(1) %46, align 4, !tbaa !4, !alias.scope !12, !noalias !15, !amdgpu.noclobber !17
  %48 = lshr i32 %47, 7
  %49 = xor i32 %48, %47
  %50 = mul i32 %49, 9
  %51 = add i32 %50, %40
  %52 = zext i32 %43 to i64
  %53 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %52
  store i32 %49, ptr addrspace(1) %53, align 4, !tbaa !4, !alias.scope !15, !noalias !12
  %54 = add i32 %12, 1024
  %55 = xor i32 %54, 4
  %56 = zext i32 %55 to i64
  %57 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %56
  %58 = load i32, ptr addrspace(1) %57, align 4, !tbaa !4, !alias.scope !12, !noalias !15, !amdgpu.noclobber !17
  %59 = lshr i32 %58, 7
  %60 = xor i32 %59, %58
  %61 = mul i32 %60, 11
  %62 = add i32 %61, %51
  %63 = zext i32 %54 to i64
  %64 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %63
  store i32 %60, ptr addrspace(1) %64, align 4, !tbaa !4, !alias.scope !15, !noalias !12
  %65 = add i32 %12, 1280
  %66 = xor i32 %65, 5
  %67 = zext i32 %66 to i64
  %68 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %67
  %69 = load i32, ptr addrspace(1) %68, align 4, !tbaa !4, !alias.scope !12, !noalias !15, !amdgpu.noclobber !17
  %70 = lshr i32 %69, 7
  %71 = xor i32 %70, %69
  %72 = mul i32 %71, 13
  %73 = add i32 %72, %62
  %74 = zext i32 %65 to i64
  %75 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %74
  store i32 %71, ptr addrspace(1) %75, align 4, !tbaa !4, !alias.scope !15, !noalias !12
  %76 = add i32 %12, 1536
  %77 = xor i32 %76, 6
  %78 = zext i32 %77 to i64
  %79 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %78
  %80 = load i32, ptr addrspace(1) %79, align 4, !tbaa !4, !alias.scope !12, !noalias !15, !amdgpu.noclobber !17
  %81 = lshr i32 %80, 7
  %82 = xor i32 %81, %80
  %83 = mul i32 %82, 15
  %84 = add i32 %83, %73
  %85 = zext i32 %76 to i64
  %86 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %85
  store i32 %82, ptr addrspace(1) %86, align 4, !tbaa !4, !alias.scope !15, !noalias !12
  %87 = add i32 %12, 1792
  %88 = xor i32 %87, 7
  %89 = zext i32 %88 to i64
  %90 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %89
  %91 = load i32, ptr addrspace(1) %90, align 4, !tbaa !4, !alias.scope !12, !noalias !15, !amdgpu.noclobber !17
  %92 = lshr i32 %91, 7
  %93 = xor i32 %92, %91
  %94 = mul i32 %93, 17
  %95 = add i32 %94, %84
  %96 = zext i32 %87 to i64
  %97 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %96
  store i32 %93, ptr addrspace(1) %97, align 4, !tbaa !4, !alias.scope !15, !noalias !12
  %98 = add nuw i32 %11, 1
  %99 = add i32 %12, 2048
  %100 = icmp eq i32 %98, %2
  br i1 %100, label %101, label %9, !llvm.loop !18

101:                                              ; preds = %9, %3
  %102 = phi i32 [ 0, %3 ], [ %95, %9 ]
  %103 = zext i32 %7 to i64
  %104 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %103
  store i32 %102, ptr addrspace(1) %104, align 4, !tbaa !4, !alias.scope !15, !noalias !12
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #2

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: readwrite) "amdgpu-agpr-alloc"="0" "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx90a" "target-features"="+16-bit-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-fadd-rtn-insts,+atomic-fmin-fmax-global-f64,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+gfx8-insts,+gfx9-insts,+gfx90a-insts,+lerp-inst,+mai-insts,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize64" "uniform-work-group-size"="false" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) }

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
!11 = !{!"restrict const", !"restrict", !""}
!12 = !{!13}
!13 = distinct !{!13, !14, !"__clang_ocl_kern_imp_stream: argument 0"}
!14 = distinct !{!14, !"__clang_ocl_kern_imp_stream"}
!15 = !{!16}
!16 = distinct !{!16, !14, !"__clang_ocl_kern_imp_stream: argument 1"}
!17 = !{}
!18 = distinct !{!18, !19}
!19 = !{!"llvm.loop.unroll.disable"}
