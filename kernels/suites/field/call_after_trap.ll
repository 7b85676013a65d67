; On gfx11, LLVM 22 expands the trap into several blocks and then skips the block behind it, whose
; call reaches the assembler unfinished.
target triple = "amdgcn-amd-amdhsa"

define i32 @seven() noinline {
  ret i32 7
}

define amdgpu_kernel void @k_checked(ptr addrspace(1) %out, i32 %is_bad) {
  %is_good = icmp eq i32 %is_bad, 0
  br i1 %is_good, label %good, label %bad

bad:
  call void @llvm.trap()
  unreachable

good:
  %value = call i32 @seven()
  store i32 %value, ptr addrspace(1) %out
  ret void
}
