; The callee gets a copy on its own stack, wherever the original is.
; lowering: infer-args
; target: sm_90

@tile = internal addrspace(3) global i32 poison

; check: @by_value(ptr byval(i32) %p)
; check: store volatile i32 1, ptr %p
define internal void @by_value(ptr byval(i32) %p) noinline {
  store volatile i32 1, ptr %p
  ret void
}

define ptx_kernel void @kernel() {
  call void @by_value(ptr byval(i32) addrspacecast (ptr addrspace(3) @tile to ptr))
  ret void
}
