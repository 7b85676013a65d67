; LDS cannot start with a value.
; lowering: lds-args lds-module lds-pointer lds-packed full
; error: `tile` has an initialiser

@tile = internal addrspace(3) global i32 7

define amdgpu_kernel void @kernel() {
  store i32 1, ptr addrspace(3) @tile
  ret void
}
