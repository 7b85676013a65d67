; A function that touched only "other" memory now touches its argument's, or reads a slot.
; lowering: lds-args lds-pointer
; check: define
; not: memory(readwrite, argmem: none
; not: memory(write, argmem: none

@tile = internal addrspace(3) global i32 poison

define internal void @writes() noinline memory(write, argmem: none) {
  store i32 1, ptr addrspace(3) @tile
  ret void
}

define internal void @passes_on() noinline memory(readwrite, argmem: none) {
  call void @writes() memory(write, argmem: none)
  ret void
}

define amdgpu_kernel void @kernel(ptr %out) {
  call void @passes_on()
  %value = load i32, ptr addrspace(3) @tile
  store i32 %value, ptr %out
  ret void
}
