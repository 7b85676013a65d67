; The trap of a function that no kernel reaches must not be inlined in front of a call, on which
; LLVM 22 crashes for gfx11.
; lowering: lds-args
; target: gfx1100
; warning: `fill` becomes a trap

@tile = internal addrspace(3) global i32 poison

declare i32 @elsewhere()

; check: call void @llvm.trap()
define internal void @fill() alwaysinline {
  store i32 1, ptr addrspace(3) @tile
  ret void
}

define i32 @unreached() {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %is_first = icmp eq i32 %group, 0
  br i1 %is_first, label %first, label %other
other:
  call void @fill()
  ret i32 0
first:
  %value = call i32 @elsewhere()
  %next = add i32 %value, 1
  ret i32 %next
}

define amdgpu_kernel void @kernel() {
  ret void
}
