; NVPTX ignores the zeros of a shared variable, and AMDGPU refuses them.
; lowering: lds-args lds-module lds-pointer lds-packed full
; lds[sm]: k 4
; error[gfx]: `word` has an initialiser

@word = internal addrspace(3) global i32 0
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  store volatile i32 7, ptr addrspace(3) @word
  %v = load volatile i32, ptr addrspace(3) @word
  store i32 %v, ptr addrspace(1) %out
  ret void
}
