; The kernel cannot fit.
; lowering: lds-args lds-module lds-pointer lds-packed full
; error: the kernel `kernel` would take 400000 bytes

@tile = internal addrspace(3) global [100000 x i32] poison

define amdgpu_kernel void @kernel() {
  store i32 1, ptr addrspace(3) @tile
  ret void
}
