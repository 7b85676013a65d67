; What an indirect call can reach: the entries of a known table, else every address-taken function
; of its type. Inline assembly is no indirect call.
; lowering: lds-args
; target: gfx942
; lds: fixed_entry 106
; lds: any_entry 306
; lds: chosen 406
; lds: table_on_the_stack 406
; lds: by_type 706
; lds: other_type 800
; lds: assembly 0

@a = internal addrspace(3) global [100 x i8] poison, align 1
@b = internal addrspace(3) global [200 x i8] poison, align 1
@c = internal addrspace(3) global [400 x i8] poison, align 1
@d = internal addrspace(3) global [800 x i8] poison, align 1
@table = internal addrspace(4) constant { [2 x ptr], ptr } { [2 x ptr] [ptr @uses_a, ptr @uses_b], ptr @uses_d }

define internal void @uses_a() {
  store volatile i8 1, ptr addrspace(3) @a
  ret void
}

define internal void @uses_b() {
  store volatile i8 1, ptr addrspace(3) @b
  ret void
}

define internal void @uses_c() {
  store volatile i8 1, ptr addrspace(3) @c
  ret void
}

define internal void @uses_d(i8 %value) {
  store volatile i8 %value, ptr addrspace(3) @d
  ret void
}

define internal void @apply(ptr %function) noinline {
  call void %function()
  ret void
}

define amdgpu_kernel void @fixed_entry() {
  %f = load ptr, ptr addrspace(4) @table
  call void %f()
  ret void
}

define amdgpu_kernel void @any_entry(i32 %i) {
  %at = getelementptr ptr, ptr addrspace(4) @table, i32 %i
  %f = load ptr, ptr addrspace(4) %at
  call void %f()
  ret void
}

define amdgpu_kernel void @chosen(i1 %c) {
  %f = select i1 %c, ptr @uses_c, ptr null
  call void @apply(ptr %f)
  ret void
}

define amdgpu_kernel void @table_on_the_stack(i32 %i) {
  %local = alloca [2 x ptr], addrspace(5)
  store <2 x ptr> <ptr @uses_c, ptr @uses_c>, ptr addrspace(5) %local, align 8
  %at = getelementptr ptr, ptr addrspace(5) %local, i32 %i
  %f = load ptr, ptr addrspace(5) %at
  call void %f()
  ret void
}

define amdgpu_kernel void @by_type(ptr %f) {
  call void %f()
  ret void
}

define amdgpu_kernel void @other_type(ptr %f) {
  call void %f(i8 1)
  ret void
}

define amdgpu_kernel void @assembly() {
  call void asm sideeffect "", ""()
  ret void
}
