; Arithmetic in assembly, matrix loads and a loop bound in memory do not keep two phases apart.
; lowering: lds-packed
; target: sm_90
; lds: arithmetic 512
; lds: partial_barrier 1024
; lds: address_in_assembly 1024
; lds: matrix_load 512
; lds: bound_read_first 512
; lds: bound_in_restrict 512
; lds: bound_after_a_store 1024
; lds: bound_after_a_flag 1024
; lds: bound_of_each_thread 1024

@a = internal addrspace(3) global [256 x half] poison, align 32
@b = internal addrspace(3) global [256 x half] poison, align 32

define internal void @phases(i32 %rounds) convergent noinline {
entry:
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  store half 1.0, ptr addrspace(3) @a
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %next = add i32 %round, 1
  %again = icmp slt i32 %next, %rounds
  br i1 %again, label %loop, label %done
done:
  store half 2.0, ptr addrspace(3) @b
  ret void
}

define ptx_kernel void @arithmetic(i16 %h) {
  %f = call float asm "{ cvt.f32.f16 $0, $1; }", "=f,h"(i16 %h)
  call void @phases(i32 1)
  ret void
}

define ptx_kernel void @partial_barrier() {
  call void asm sideeffect "bar.sync 1, 64;", "~{memory}"()
  call void @phases(i32 1)
  ret void
}

define ptx_kernel void @address_in_assembly() {
  call void asm sideeffect "st.shared.u32 [$0], 0;", "l"(ptr addrspace(3) @b)
  call void @phases(i32 1)
  ret void
}

define ptx_kernel void @matrix_load() {
  call void @phases(i32 1)
  %fragment = call { <2 x half>, <2 x half>, <2 x half>, <2 x half> } @llvm.nvvm.wmma.m16n16k16.load.c.row.f16.p3(ptr addrspace(3) @b)
  ret void
}

define ptx_kernel void @bound_read_first(ptr %bound, ptr %out) {
  %rounds = load i32, ptr %bound
  call void @phases(i32 %rounds)
  store i32 1, ptr %out
  ret void
}

define ptx_kernel void @bound_in_restrict(ptr noalias readonly %bound, ptr %out) {
  store i32 1, ptr %out
  %rounds = load i32, ptr %bound
  call void @phases(i32 %rounds)
  ret void
}

define ptx_kernel void @bound_after_a_store(ptr %bound, ptr %out) {
  store i32 1, ptr %out
  %rounds = load i32, ptr %bound
  call void @phases(i32 %rounds)
  ret void
}

define ptx_kernel void @bound_after_a_flag(ptr %bound, ptr %flag) {
  %seen = load atomic i32, ptr %flag acquire, align 4
  %rounds = load i32, ptr %bound
  call void @phases(i32 %rounds)
  ret void
}

define ptx_kernel void @bound_of_each_thread(ptr noalias readonly %bounds) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %bound = getelementptr i32, ptr %bounds, i32 %t
  %rounds = load i32, ptr %bound
  call void @phases(i32 %rounds)
  ret void
}
