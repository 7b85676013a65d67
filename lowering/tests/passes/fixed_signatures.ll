; Functions that are exported, aliased or end in a musttail call keep their signatures.
; With two kernels, they read a slot.
; lowering: lds-args
; target: gfx942
; lds: one 20
; lds: two 28

@tile = internal addrspace(3) global [4 x i32] poison
@own = internal addrspace(3) global [2 x i32] poison
@nickname = internal alias void (), ptr @aliased

; check: define void @exported()
; check: load i16
define void @exported() noinline {
  store volatile i32 1, ptr addrspace(3) @tile
  ret void
}

; check: define internal void @aliased()
define internal void @aliased() noinline {
  ; check: call void @free_to_change(ptr addrspace(3)
  call void @free_to_change()
  ret void
}

; check: define internal void @tail_caller()
define internal void @tail_caller() noinline {
  store volatile i32 2, ptr addrspace(3) @tile
  musttail call void @tail_callee()
  ret void
}

; check: define internal void @tail_callee()
define internal void @tail_callee() noinline {
  store volatile i32 3, ptr addrspace(3) @tile
  ret void
}

define internal void @free_to_change() noinline {
  store volatile i32 4, ptr addrspace(3) @tile
  ret void
}

; One thread of all three dimensions fills the slot, and a real barrier follows.
; check: define amdgpu_kernel void @one()
; check: alloca
; check: workitem.id.z
; check: store i16
; check: fence syncscope("workgroup") release
; check: llvm.amdgcn.s.barrier
; not: "amdgpu-no-workitem-id-z"
define amdgpu_kernel void @one() nosync "amdgpu-no-workitem-id-z" {
  %local = alloca i32, addrspace(5)
  call void @exported()
  call void @nickname()
  call void @tail_caller()
  ret void
}

define amdgpu_kernel void @two() {
  store volatile i32 5, ptr addrspace(3) @own
  call void @exported()
  call void @nickname()
  call void @tail_caller()
  ret void
}
