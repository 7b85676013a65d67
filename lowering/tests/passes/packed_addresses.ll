; An address that is compared, made an integer or given to an asynchronous copy keeps its variable
; in use throughout. What does share bytes loses its promises not to alias.
; lowering: lds-packed
; target: sm_90
; lds: compared 32
; lds: as_integer 32
; lds: asynchronous 32
; lds: promises 16

@c = internal addrspace(3) global [4 x i32] poison, align 16
@i = internal addrspace(3) global [4 x i32] poison, align 16
@async = internal addrspace(3) global [4 x i32] poison, align 16
@plain = internal addrspace(3) global [4 x i32] poison, align 16
@later = internal addrspace(3) global [4 x i32] poison, align 16

define internal void @next_phase() convergent noinline {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  store volatile i32 1, ptr addrspace(3) @later
  ret void
}

define ptx_kernel void @compared(ptr addrspace(3) %other, ptr %out) {
  %same = icmp eq ptr addrspace(3) @c, %other
  store i1 %same, ptr %out
  call void @next_phase()
  ret void
}

define ptx_kernel void @as_integer(ptr %out) {
  store i64 ptrtoint (ptr addrspace(3) @i to i64), ptr %out
  call void @next_phase()
  ret void
}

define ptx_kernel void @asynchronous(ptr addrspace(1) %in) {
  call void @llvm.nvvm.cp.async.ca.shared.global.16(ptr addrspace(3) @async, ptr addrspace(1) %in)
  call void @next_phase()
  ret void
}

; check: define internal i32 @read(ptr %p)
; not: !invariant.load
; not: !alias.scope
; check: define ptx_kernel void @promises(ptr noalias %out)
define internal i32 @read(ptr noalias %p) noinline {
  %value = load i32, ptr %p, !invariant.load !{}, !alias.scope !{!0}
  ret i32 %value
}

define ptx_kernel void @promises(ptr noalias %out) {
  %value = call i32 @read(ptr addrspacecast (ptr addrspace(3) @plain to ptr))
  call void @next_phase()
  store i32 %value, ptr %out
  ret void
}

!0 = distinct !{!0, !1}
!1 = distinct !{!1}
