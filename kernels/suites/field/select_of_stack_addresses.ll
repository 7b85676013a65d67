; A function chooses between two of its stack variables by a condition that is uniform. LLVM 22
; computes the second address with `s_add_i32`, between the comparison and the `s_cselect_b32`, and
; so overwrites the condition in SCC.

target triple = "amdgcn-amd-amdhsa"

define internal i32 @choose(i32 %thread) noinline {
  %even = alloca i32, addrspace(5)
  %odd = alloca i32, addrspace(5)
  store volatile i32 %thread, ptr addrspace(5) %even
  store volatile i32 100, ptr addrspace(5) %odd
  %block = call i32 @llvm.amdgcn.workgroup.id.x()
  %is_first = icmp eq i32 %block, 0
  %chosen = select i1 %is_first, ptr addrspace(5) %even, ptr addrspace(5) %odd
  %value = load volatile i32, ptr addrspace(5) %chosen
  ret i32 %value
}

define amdgpu_kernel void @k_choose(ptr addrspace(1) %out) {
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %value = call i32 @choose(i32 %thread)
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %thread
  store i32 %value, ptr addrspace(1) %to
  ret void
}
