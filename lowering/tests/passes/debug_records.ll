; New phis go in front of debug records, and each function keeps one subprogram of its own.
; lowering: infer-args lds-args lds-pointer full
; check[infer-args]: phi ptr addrspace(3)
; check[infer-args]: #dbg_value

@tile = internal addrspace(3) global [2 x i32] poison

define internal i32 @one() noinline !dbg !4 {
  %value = load volatile i32, ptr addrspace(3) @tile, !dbg !5
  ret i32 %value, !dbg !5
}

define internal i32 @other() noinline {
  ret i32 2
}

define amdgpu_kernel void @kernel(i1 %c) !dbg !6 {
entry:
  br i1 %c, label %far, label %join
far:
  br label %join
join:
  %at = phi ptr [ addrspacecast (ptr addrspace(3) @tile to ptr), %entry ], [ addrspacecast (ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @tile, i32 1) to ptr), %far ]
    #dbg_value(ptr %at, !8, !DIExpression(), !7)
  %callee = select i1 %c, ptr @one, ptr @other
  %value = call i32 %callee(), !dbg !7
  store i32 %value, ptr %at, !dbg !7
  ret void, !dbg !7
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "records.hip", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{null})
!4 = distinct !DISubprogram(name: "one", scope: !1, file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocation(line: 2, scope: !4)
!6 = distinct !DISubprogram(name: "kernel", scope: !1, file: !1, line: 4, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!7 = !DILocation(line: 5, scope: !6)
!8 = !DILocalVariable(name: "at", scope: !6, file: !1, line: 5, type: !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed))
