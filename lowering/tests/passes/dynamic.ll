; All extern arrays share one base, at the largest alignment that the kernel reaches. The back end
; must not move the alloca in behind the static bytes, nor lose the base when it is optimised into
; the function.
; lowering: lds-args lds-module lds-pointer lds-packed full
; target: gfx942
; lds[lds-args]: both 64
; lds: own_only 8
; asm: own_only scratch_store

@odd = internal addrspace(3) global [5 x i8] poison
@words = external addrspace(3) global [0 x i32], align 4
@lines = external addrspace(3) global [0 x i8], align 64

define internal void @callee() noinline {
  store volatile i8 1, ptr addrspace(3) @lines
  ret void
}

define amdgpu_kernel void @both() {
  store volatile i8 1, ptr addrspace(3) @odd
  store volatile i32 2, ptr addrspace(3) @words
  call void @callee()
  ret void
}

define amdgpu_kernel void @own_only(i32 %i, i32 %j) "amdgpu-flat-work-group-size"="1,64" "amdgpu-promote-alloca-to-vector-max-regs"="1" {
  %local = alloca [4 x i32], addrspace(5)
  %to = getelementptr inbounds i32, ptr addrspace(5) %local, i32 %i
  %from = getelementptr inbounds i32, ptr addrspace(5) %local, i32 %j
  store i32 %i, ptr addrspace(5) %to
  %value = load i32, ptr addrspace(5) %from
  store volatile i8 1, ptr addrspace(3) @odd
  store volatile i32 %value, ptr addrspace(3) @words
  ret void
}
