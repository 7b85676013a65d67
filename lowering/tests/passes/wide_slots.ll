; Past 64 KiB, a slot needs 32 bits.
; lowering: lds-pointer
; target: gfx950
; lds: kernel 100024
; check: load i32, ptr addrspace(3) @__lds_common

@large = internal addrspace(3) global [25000 x i32] poison
@after = internal addrspace(3) global [4 x i32] poison

define internal void @callee() noinline {
  store volatile i32 1, ptr addrspace(3) @large
  store volatile i32 2, ptr addrspace(3) @after
  ret void
}

define amdgpu_kernel void @kernel() {
  call void @callee()
  ret void
}
