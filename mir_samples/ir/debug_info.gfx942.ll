; ModuleID = '<stdin>'
source_filename = "src/debug_info.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @debug_info(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef readonly align 4 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !dbg !12 !kernel_arg_addr_space !27 !kernel_arg_access_qual !28 !kernel_arg_type !29 !kernel_arg_base_type !29 !kernel_arg_type_qual !30 {
    #dbg_value(ptr addrspace(1) %0, !23, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !31)
    #dbg_value(ptr addrspace(1) %1, !24, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !31)
    #dbg_value(ptr addrspace(1) %2, !25, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !31)
    #dbg_value(i32 %3, !26, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !31)
    #dbg_value(ptr addrspace(1) %0, !32, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !47)
    #dbg_value(ptr addrspace(1) %1, !35, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !47)
    #dbg_value(ptr addrspace(1) %2, !36, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !47)
    #dbg_value(i32 %3, !37, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !47)
    #dbg_value(float 0.000000e+00, !38, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !47)
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x(), !dbg !49
  %6 = shl i32 %5, 8, !dbg !49
  %7 = tail call i32 @llvm.amdgcn.workitem.id.x(), !dbg !49
  %8 = add i32 %6, %7, !dbg !49
    #dbg_value(i32 %8, !39, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !47)
    #dbg_value(i32 0, !40, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !50)
    #dbg_value(float 0.000000e+00, !38, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !47)
  %9 = icmp eq i32 %3, 0, !dbg !51
  br i1 %9, label %33, label %10, !dbg !52

10:                                               ; preds = %10, %4
  %11 = phi float [ %29, %10 ], [ 0.000000e+00, %4 ]
  %12 = phi i32 [ %31, %10 ], [ %8, %4 ]
  %13 = phi i32 [ %30, %10 ], [ 0, %4 ]
    #dbg_value(float %11, !38, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !47)
    #dbg_value(i32 %12, !39, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !47)
    #dbg_value(i32 %13, !40, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !50)
  %14 = zext i32 %12 to i64, !dbg !53
  %15 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %14, !dbg !53
  %16 = load float, ptr addrspace(1) %15, align 4, !dbg !53, !tbaa !54, !amdgpu.noclobber !56
  %17 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %14, !dbg !57
  %18 = load float, ptr addrspace(1) %17, align 4, !dbg !57, !tbaa !54, !amdgpu.noclobber !56
  %19 = fsub float %16, %18, !dbg !58
    #dbg_value(float %19, !42, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !59)
  %20 = add i32 %12, 256, !dbg !60
  %21 = zext i32 %20 to i64, !dbg !61
  %22 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %21, !dbg !61
  %23 = load float, ptr addrspace(1) %22, align 4, !dbg !61, !tbaa !54, !amdgpu.noclobber !56
  %24 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %21, !dbg !62
  %25 = load float, ptr addrspace(1) %24, align 4, !dbg !62, !tbaa !54, !amdgpu.noclobber !56
  %26 = fsub float %23, %25, !dbg !63
    #dbg_value(float %26, !45, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !59)
  %27 = fmul float %26, %26, !dbg !64
  %28 = tail call float @llvm.fmuladd.f32(float %19, float %19, float %27), !dbg !65
    #dbg_value(float %28, !46, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !59)
  %29 = fadd float %11, %28, !dbg !66
    #dbg_value(float %29, !38, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !47)
  %30 = add nuw i32 %13, 1, !dbg !67
    #dbg_value(i32 %30, !40, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !50)
  %31 = add i32 %12, 512, !dbg !68
    #dbg_value(i32 %31, !39, !DIExpression(DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef), !47)
  %32 = icmp eq i32 %30, %3, !dbg !51
  br i1 %32, label %33, label %10, !dbg !52, !llvm.loop !69

33:                                               ; preds = %10, %4
  %34 = phi float [ 0.000000e+00, %4 ], [ %29, %10 ], !dbg !47
  %35 = zext i32 %8 to i64, !dbg !72
  %36 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %35, !dbg !72
  store float %34, ptr addrspace(1) %36, align 4, !dbg !73, !tbaa !54
  ret void, !dbg !74
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #2

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-agpr-alloc"="0" "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx942" "target-features"="+16-bit-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-ds-pk-add-16-insts,+atomic-fadd-rtn-insts,+atomic-flat-pk-add-16-insts,+atomic-fmin-fmax-global-f64,+atomic-global-pk-add-bf16-inst,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+fp8-conversion-insts,+fp8-insts,+gfx8-insts,+gfx9-insts,+gfx90a-insts,+gfx940-insts,+lerp-inst,+mai-insts,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize64,+xf32-insts" "uniform-work-group-size"="false" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6}
!opencl.ocl.version = !{!7}
!llvm.errno.tbaa = !{!8}

!0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "src/debug_info.cl", directory: ".", checksumkind: CSK_MD5, checksum: "4eb1308e3234452fb9cd4079711f5a5e")
!2 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!3 = !{i32 7, !"Dwarf Version", i32 5}
!4 = !{i32 2, !"Debug Info Version", i32 3}
!5 = !{i32 1, !"wchar_size", i32 4}
!6 = !{i32 8, !"PIC Level", i32 2}
!7 = !{i32 2, i32 0}
!8 = !{!9, !9, i64 0}
!9 = !{!"int", !10, i64 0}
!10 = !{!"omnipotent char", !11, i64 0}
!11 = !{!"Simple C/C++ TBAA"}
!12 = distinct !DISubprogram(name: "debug_info", scope: !1, file: !1, line: 4, type: !13, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !22)
!13 = !DISubroutineType(cc: DW_CC_LLVM_DeviceKernel, types: !14)
!14 = !{null, !15, !15, !18, !19}
!15 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !16, size: 64)
!16 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !17)
!17 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!18 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !17, size: 64)
!19 = !DIDerivedType(tag: DW_TAG_typedef, name: "uint", file: !20, line: 38, baseType: !21)
!20 = !DIFile(filename: "clang/include/opencl-c-base.h", directory: "", checksumkind: CSK_MD5, checksum: "be11a690c37450a0034f006875ffc62b")
!21 = !DIBasicType(name: "unsigned int", size: 32, encoding: DW_ATE_unsigned)
!22 = !{!23, !24, !25, !26}
!23 = !DILocalVariable(name: "x", arg: 1, scope: !12, file: !1, line: 4, type: !15)
!24 = !DILocalVariable(name: "y", arg: 2, scope: !12, file: !1, line: 4, type: !15)
!25 = !DILocalVariable(name: "out", arg: 3, scope: !12, file: !1, line: 4, type: !18)
!26 = !DILocalVariable(name: "steps", arg: 4, scope: !12, file: !1, line: 4, type: !19)
!27 = !{i32 1, i32 1, i32 1, i32 0}
!28 = !{!"none", !"none", !"none", !"none"}
!29 = !{!"float*", !"float*", !"float*", !"uint"}
!30 = !{!"const", !"const", !"", !""}
!31 = !DILocation(line: 0, scope: !12)
!32 = !DILocalVariable(name: "x", arg: 1, scope: !33, file: !1, line: 4, type: !15)
!33 = distinct !DISubprogram(name: "debug_info", linkageName: "__clang_ocl_kern_imp_debug_info", scope: !1, file: !1, line: 4, type: !13, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !34)
!34 = !{!32, !35, !36, !37, !38, !39, !40, !42, !45, !46}
!35 = !DILocalVariable(name: "y", arg: 2, scope: !33, file: !1, line: 4, type: !15)
!36 = !DILocalVariable(name: "out", arg: 3, scope: !33, file: !1, line: 4, type: !18)
!37 = !DILocalVariable(name: "steps", arg: 4, scope: !33, file: !1, line: 4, type: !19)
!38 = !DILocalVariable(name: "sum", scope: !33, file: !1, line: 5, type: !17)
!39 = !DILocalVariable(name: "at", scope: !33, file: !1, line: 6, type: !19)
!40 = !DILocalVariable(name: "step", scope: !41, file: !1, line: 8, type: !19)
!41 = distinct !DILexicalBlock(scope: !33, file: !1, line: 8, column: 3)
!42 = !DILocalVariable(name: "near", scope: !43, file: !1, line: 9, type: !17)
!43 = distinct !DILexicalBlock(scope: !44, file: !1, line: 8, column: 67)
!44 = distinct !DILexicalBlock(scope: !41, file: !1, line: 8, column: 3)
!45 = !DILocalVariable(name: "far", scope: !43, file: !1, line: 10, type: !17)
!46 = !DILocalVariable(name: "square", scope: !43, file: !1, line: 11, type: !17)
!47 = !DILocation(line: 0, scope: !33, inlinedAt: !48)
!48 = distinct !DILocation(line: 4, column: 96, scope: !12)
!49 = !DILocation(line: 6, column: 13, scope: !33, inlinedAt: !48)
!50 = !DILocation(line: 0, scope: !41, inlinedAt: !48)
!51 = !DILocation(line: 8, column: 28, scope: !44, inlinedAt: !48)
!52 = !DILocation(line: 8, column: 3, scope: !41, inlinedAt: !48)
!53 = !DILocation(line: 9, column: 18, scope: !43, inlinedAt: !48)
!54 = !{!55, !55, i64 0}
!55 = !{!"float", !10, i64 0}
!56 = !{}
!57 = !DILocation(line: 9, column: 26, scope: !43, inlinedAt: !48)
!58 = !DILocation(line: 9, column: 24, scope: !43, inlinedAt: !48)
!59 = !DILocation(line: 0, scope: !43, inlinedAt: !48)
!60 = !DILocation(line: 10, column: 22, scope: !43, inlinedAt: !48)
!61 = !DILocation(line: 10, column: 17, scope: !43, inlinedAt: !48)
!62 = !DILocation(line: 10, column: 38, scope: !43, inlinedAt: !48)
!63 = !DILocation(line: 10, column: 36, scope: !43, inlinedAt: !48)
!64 = !DILocation(line: 11, column: 38, scope: !43, inlinedAt: !48)
!65 = !DILocation(line: 11, column: 32, scope: !43, inlinedAt: !48)
!66 = !DILocation(line: 12, column: 9, scope: !43, inlinedAt: !48)
!67 = !DILocation(line: 8, column: 37, scope: !44, inlinedAt: !48)
!68 = !DILocation(line: 8, column: 48, scope: !44, inlinedAt: !48)
!69 = distinct !{!69, !52, !70, !71}
!70 = !DILocation(line: 13, column: 3, scope: !41, inlinedAt: !48)
!71 = !{!"llvm.loop.unroll.disable"}
!72 = !DILocation(line: 14, column: 3, scope: !33, inlinedAt: !48)
!73 = !DILocation(line: 14, column: 20, scope: !33, inlinedAt: !48)
!74 = !DILocation(line: 15, column: 1, scope: !12)
