; A function that becomes a trap gets a warning. One whose callers now use copies of it does not.
; lowering: lds-args lds-packed full
; warning: `exported` becomes a trap

@mine = internal addrspace(3) global i32 poison
define void @exported(i32 %v) {
  store volatile i32 %v, ptr addrspace(3) @mine
  ret void
}

define void @copied(ptr %out) noinline {
  %v = load volatile i32, ptr addrspace(3) @mine
  store i32 %v, ptr %out
  ret void
}

define amdgpu_kernel void @first(ptr %out) {
  call void @copied(ptr %out)
  ret void
}

define amdgpu_kernel void @second(ptr %out) {
  call void @copied(ptr %out)
  ret void
}
