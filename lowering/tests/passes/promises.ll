; What was true of two variables is withdrawn once they are one symbol, or the same bytes.
; lowering: lds-packed
; target: sm_90
; lds: kernel 64

@a = internal addrspace(3) global [16 x i32] poison, align 4
@b = internal addrspace(3) global [16 x i32] poison, align 4

; check: define internal ptr addrspace(3) @allocate()
define internal noalias ptr addrspace(3) @allocate() noinline {
  ret ptr addrspace(3) @a
}

; check: define internal void @fill(ptr addrspace(3) align 4 dereferenceable(4) %p)
define internal void @fill(ptr addrspace(3) noalias writable dead_on_unwind dead_on_return align 4 dereferenceable(4) initializes((0, 4)) %p) noinline {
  store i32 1, ptr addrspace(3) %p
  ret void
}

define internal i32 @read_b() noinline {
  %value = load i32, ptr addrspace(3) @b
  ret i32 %value
}

; check: define ptx_kernel void @kernel
; not: noalias
; not: alias.scope
; not: initializes
; not: "separate_storage"(ptr addrspace(3)
; check: "separate_storage"(ptr addrspace(1) %out, ptr addrspace(3)
; check: store i32 %value, ptr addrspace(1) %out, align 4, !noalias
define ptx_kernel void @kernel(ptr addrspace(1) %out) {
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr addrspace(3) @a, ptr addrspace(3) @b) ]
  %p = call noalias ptr addrspace(3) @allocate()
  call void @fill(ptr addrspace(3) initializes((0, 4)) %p), !alias.scope !0
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %value = call i32 @read_b(), !noalias !0
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr addrspace(1) %out, ptr addrspace(3) @b) ]
  store i32 %value, ptr addrspace(1) %out, !noalias !0
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
