; A barrier separates two variables only if it orders LDS and the whole workgroup takes it.
; lowering: lds-packed
; target: gfx942
; lds: fenced 4
; lds: fenced_for_lds 4
; lds: bare 8
; lds: fenced_for_global_memory 8
; lds: waves_meet_apart 8
; lds: early_exit 8
; lds: after_an_assertion 4
; lds: hidden_in_assembly 8

@a = internal addrspace(3) global i32 poison
@b = internal addrspace(3) global i32 poison

define internal void @use_a() noinline {
  %old = atomicrmw add ptr addrspace(3) @a, i32 1 monotonic
  ret void
}

define internal void @use_b() noinline {
  %old = atomicrmw add ptr addrspace(3) @b, i32 1 monotonic
  ret void
}

define internal void @sync() convergent noinline {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

define amdgpu_kernel void @fenced() {
  call void @use_a()
  call void @sync()
  call void @use_b()
  ret void
}

define amdgpu_kernel void @fenced_for_lds() {
  call void @use_a()
  fence syncscope("workgroup") release, !mmra !{!"amdgpu-synchronize-as", !"local"}
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire, !mmra !{!"amdgpu-synchronize-as", !"local"}
  call void @use_b()
  ret void
}

define amdgpu_kernel void @bare() {
  call void @use_a()
  call void @llvm.amdgcn.s.barrier()
  call void @use_b()
  ret void
}

define amdgpu_kernel void @fenced_for_global_memory() {
  call void @use_a()
  fence syncscope("workgroup") release, !mmra !{!"amdgpu-synchronize-as", !"global"}
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup-one-as") acquire
  call void @use_b()
  ret void
}

; Some waves are a barrier ahead of the others, so the last two calls are in one phase.
define amdgpu_kernel void @waves_meet_apart() {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %late = icmp uge i32 %t, 64
  br i1 %late, label %extra, label %common
extra:
  call void @sync()
  br label %common
common:
  call void @use_a()
  call void @sync()
  call void @use_b()
  ret void
}

define amdgpu_kernel void @early_exit() {
entry:
  call void @use_a()
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %stays = icmp ult i32 %t, 64
  br i1 %stays, label %more, label %done
more:
  call void @sync()
  call void @use_b()
  br label %done
done:
  ret void
}

define amdgpu_kernel void @hidden_in_assembly() {
  call void asm sideeffect "s_barrier", ""()
  call void @use_a()
  call void @sync()
  call void @use_b()
  ret void
}

define internal void @__assert_fail() noinline noreturn {
  call void asm sideeffect "s_nop 0", ""()
  call void @llvm.trap()
  unreachable
}

; A thread that fails ends the launch, so those that go on are still the whole workgroup.
define amdgpu_kernel void @after_an_assertion() {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %holds = icmp ult i32 %t, 64
  br i1 %holds, label %more, label %fails
fails:
  call void @__assert_fail()
  unreachable
more:
  call void @use_a()
  call void @sync()
  call void @use_b()
  ret void
}
