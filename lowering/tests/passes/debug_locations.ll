; A variable keeps its location, one for each kernel where they differ, and a copy of a function
; keeps its lines and its local variables.
; lowering: lds-args lds-module full
; target: sm_90
; check: @__lds_frame_first = internal addrspace(3) global
; check: !dbg
; check[full]: define internal void @fill.k1(i32 %n)
; check[full]: #dbg_value(i32 %n
; check[full]: store volatile i32 %n, ptr addrspace(3) @__lds_frame_first
; check[full]: !dbg
; check[full]: !llvm.loop
; check: DIExpression(DW_OP_plus_uconst, 8)

@tile = internal addrspace(3) global i64 poison, align 8, !dbg !10
@own = internal addrspace(3) global i32 poison, align 4, !dbg !12
@more = internal addrspace(3) global i64 poison, align 8

define internal void @fill(i32 %n) noinline !dbg !4 {
entry:
  br label %loop
loop:
    #dbg_value(i32 %n, !15, !DIExpression(), !5)
    #dbg_value(!DIArgList(i32 %n, i32 %n), !15, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !5)
  store volatile i32 %n, ptr addrspace(3) @tile, !dbg !5
  %seen = load volatile i1, ptr addrspace(3) @tile, !dbg !5
  br i1 %seen, label %loop, label %done, !llvm.loop !16
done:
  ret void, !dbg !5
}

define ptx_kernel void @first() !dbg !6 {
  store volatile i32 1, ptr addrspace(3) @own, !dbg !7
  call void @fill(i32 1), !dbg !7
  ret void, !dbg !7
}

define ptx_kernel void @second() !dbg !8 {
  store volatile i64 1, ptr addrspace(3) @more, !dbg !9
  call void @fill(i32 2), !dbg !9
  store volatile i32 1, ptr addrspace(3) @own, !dbg !9
  ret void, !dbg !9
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, emissionKind: FullDebug, globals: !{!10, !12})
!1 = !DIFile(filename: "tiles.cu", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{null})
!4 = distinct !DISubprogram(name: "fill", scope: !1, file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocation(line: 2, scope: !4)
!6 = distinct !DISubprogram(name: "first", scope: !1, file: !1, line: 4, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!7 = !DILocation(line: 5, scope: !6)
!8 = distinct !DISubprogram(name: "second", scope: !1, file: !1, line: 7, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!9 = !DILocation(line: 8, scope: !8)
!10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression(DW_OP_constu, 8, DW_OP_swap, DW_OP_xderef))
!11 = distinct !DIGlobalVariable(name: "tile", scope: !4, file: !1, line: 1, type: !14, isLocal: true, isDefinition: true)
!12 = !DIGlobalVariableExpression(var: !13, expr: !DIExpression())
!13 = distinct !DIGlobalVariable(name: "own", scope: !0, file: !1, line: 3, type: !14, isLocal: true, isDefinition: true)
!14 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!15 = !DILocalVariable(name: "n", arg: 1, scope: !4, file: !1, line: 1, type: !14)
!16 = distinct !{!16, !5}
