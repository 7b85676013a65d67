; An earlier lowering has placed one variable and not the other.
; target: gfx942
; lowering: lds-args lds-module lds-pointer lds-packed full
; error: `pinned` already has its address and `tile` has none

@pinned = internal addrspace(3) global i32 poison, !absolute_symbol !{i32 0, i32 1}
@tile = internal addrspace(3) global i32 poison

define amdgpu_kernel void @kernel() {
  store i32 1, ptr addrspace(3) @tile
  ret void
}
