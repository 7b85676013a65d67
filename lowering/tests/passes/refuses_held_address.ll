; An LDS address differs by kernel, so no initialiser can hold it.
; lowering: lds-args lds-module lds-pointer lds-packed full
; error: the initialiser of `table` holds

@tile = internal addrspace(3) global i32 poison
@table = addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(3) @tile to ptr)]

define amdgpu_kernel void @kernel() {
  store i32 1, ptr addrspace(3) @tile
  ret void
}
