; What no kernel reaches takes no LDS, and traps if it is ever run. The used lists stay valid.
; lowering: lds-args lds-module lds-pointer lds-packed full
; warning: `kept` becomes a trap
; lds[lds-args|lds-module]: kernel 4
; check: @llvm.used = appending global [1 x ptr] [ptr @kept]

@live = internal addrspace(3) global i32 poison
@orphan = internal addrspace(3) global [4096 x i32] poison
@llvm.used = appending global [2 x ptr] [ptr addrspacecast (ptr addrspace(3) @orphan to ptr), ptr @kept], section "llvm.metadata"

define internal void @shared() noinline {
  store volatile i32 1, ptr addrspace(3) @live
  ret void
}

; check: define internal void @kept()
; check: call void @llvm.trap()
define internal void @kept() {
  store volatile i32 2, ptr addrspace(3) @orphan
  call void @shared()
  ret void
}

define amdgpu_kernel void @kernel() {
  call void @shared()
  ret void
}
