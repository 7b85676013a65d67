; Named barriers take no LDS, and get their numbers although the other variables have addresses.
; lowering: lds-args lds-module lds-packed full
; target: gfx1201
; lds: only_a_barrier 0
; lds: both 4
; asm: only_a_barrier s_barrier_join

@gate = internal addrspace(3) global target("amdgcn.named.barrier", 0) poison
@gates = internal addrspace(3) global [2 x target("amdgcn.named.barrier", 0)] poison
@word = internal addrspace(3) global i32 poison

define internal void @join() noinline {
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) @gates)
  store volatile i32 1, ptr addrspace(3) @word
  ret void
}

define amdgpu_kernel void @only_a_barrier() {
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) @gate)
  ret void
}

define amdgpu_kernel void @both() {
  call void @join()
  ret void
}
