; A kernel that has no variables keeps the bytes that it says it takes.
; lowering: lds-args full
; target: gfx942
; lds: kernel 256
; bytes: kernel 256

define amdgpu_kernel void @kernel() "amdgpu-lds-size"="256" {
  store volatile i32 1, ptr addrspace(3) inttoptr (i32 128 to ptr addrspace(3))
  ret void
}
