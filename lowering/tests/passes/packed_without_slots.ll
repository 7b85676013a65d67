; A function that cannot be copied for each kernel costs no LDS beyond its variables.
; lowering: lds-packed full
; lds: first 16
; lds: second 48
; bytes: first 16
; bytes: second 48
; check[gfx]: @__lds_table = internal addrspace(4) constant [2 x i32] [i32 0, i32 32]
; not[gfx]: amdgpu-no-lds-kernel-id

@tile = internal addrspace(3) global [4 x i32] poison, align 4
@own = internal addrspace(3) global [4 x i64] poison, align 8

define weak void @replaceable() noinline "amdgpu-no-lds-kernel-id" {
  store volatile i32 1, ptr addrspace(3) @tile
  ret void
}

define amdgpu_kernel void @first() "amdgpu-no-lds-kernel-id" {
  call void @replaceable() "amdgpu-no-lds-kernel-id"
  ret void
}

define amdgpu_kernel void @second() {
  store volatile i64 1, ptr addrspace(3) @own
  call void @replaceable()
  ret void
}
