; The back end moves this alloca into LDS, behind the planned bytes, and the two figures still agree.
; lowering: lds-args
; target: gfx942
; lds: kernel 5
; asm: kernel ds_read_b32

@odd = internal addrspace(3) global [5 x i8] poison

define amdgpu_kernel void @kernel(i32 %i, i32 %j, ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="1,64" "amdgpu-promote-alloca-to-vector-max-regs"="1" {
  %local = alloca [4 x i32], addrspace(5)
  %to = getelementptr inbounds i32, ptr addrspace(5) %local, i32 %i
  %from = getelementptr inbounds i32, ptr addrspace(5) %local, i32 %j
  store i32 %i, ptr addrspace(5) %to
  %value = load i32, ptr addrspace(5) %from
  store volatile i8 1, ptr addrspace(3) @odd
  store i32 %value, ptr addrspace(1) %out
  ret void
}
