; However a function's address gets to a call, the kernel has that function's LDS. Where the way is
; followed, it has no other: `wanted` takes 100 bytes, `other` 200 and `unused` 400. Slots take 6.
; lowering: lds-args
; target: gfx942
; lds: wide_copy 106
; lds: copied_table 106
; lds: through_a_holder 106
; lds: filled_by_a_callee 106
; lds: in_an_aggregate 106
; lds: overwritten_by_a_method 306
; lds: masked 706
; lds: byte_by_byte 706
; lds: in_halves 706
; lds: unaligned_copy 706
; lds: holder_escapes 706
; lds: offset_from_null 706
; lds: exchanged 706
; lds: renamed_struct 800

%pair = type { i32, i32 }
%pair.0 = type { i32, i32 }

@a = internal addrspace(3) global [100 x i8] poison, align 1
@b = internal addrspace(3) global [200 x i8] poison, align 1
@c = internal addrspace(3) global [400 x i8] poison, align 1
@d = internal addrspace(3) global [800 x i8] poison, align 1
@only_wanted = internal addrspace(4) constant [2 x ptr] [ptr @wanted, ptr @wanted]
@others = addrspace(1) global [3 x ptr] [ptr @other, ptr @unused, ptr @takes_a_pair]
@published = addrspace(1) global ptr null

define internal void @wanted() {
  store volatile i8 1, ptr addrspace(3) @a
  ret void
}

define internal void @other() {
  store volatile i8 1, ptr addrspace(3) @b
  ret void
}

define internal void @unused() {
  store volatile i8 1, ptr addrspace(3) @c
  ret void
}

define internal void @takes_a_pair(%pair %p) {
  store volatile i8 1, ptr addrspace(3) @d
  ret void
}

define linkonce_odr void @choose(ptr %slot) noinline {
  store ptr @wanted, ptr %slot
  ret void
}

define internal void @switch_over(ptr %slot) {
  store ptr @other, ptr %slot
  ret void
}

define amdgpu_kernel void @wide_copy() {
  %local = alloca [2 x ptr], addrspace(5)
  %both = load <2 x i64>, ptr addrspace(4) @only_wanted, align 8
  store <2 x i64> %both, ptr addrspace(5) %local, align 8
  %second = getelementptr ptr, ptr addrspace(5) %local, i32 1
  %f = load ptr, ptr addrspace(5) %second
  call void %f()
  ret void
}

define amdgpu_kernel void @copied_table(i32 %i) {
  %local = alloca [2 x ptr], addrspace(5)
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 8 %local, ptr addrspace(4) align 8 @only_wanted, i64 16, i1 false)
  %at = getelementptr ptr, ptr addrspace(5) %local, i32 %i
  %f = load ptr, ptr addrspace(5) %at
  call void %f()
  ret void
}

define amdgpu_kernel void @through_a_holder() {
  %slot = alloca ptr, addrspace(5)
  %holder = alloca [2 x ptr], addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %slot to ptr
  store ptr %flat, ptr addrspace(5) %holder
  %again = load ptr, ptr addrspace(5) %holder
  store ptr @wanted, ptr %again
  %f = load ptr, ptr addrspace(5) %slot
  call void %f()
  ret void
}

define amdgpu_kernel void @filled_by_a_callee() {
  %slot = alloca ptr, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %slot to ptr
  call void @choose(ptr %flat)
  %f = load ptr, ptr addrspace(5) %slot
  call void %f()
  ret void
}

define amdgpu_kernel void @in_an_aggregate(i1 %c) {
  %member = select i1 %c, { i64, i64 } { i64 ptrtoint (ptr @wanted to i64), i64 0 }, { i64, i64 } zeroinitializer
  %bits = extractvalue { i64, i64 } %member, 0
  %f = inttoptr i64 %bits to ptr
  call void %f()
  ret void
}

define amdgpu_kernel void @overwritten_by_a_method(i1 %c) {
  %slot = alloca ptr, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %slot to ptr
  store ptr @wanted, ptr %flat
  %method = select i1 %c, ptr @switch_over, ptr null
  call void %method(ptr %flat)
  %f = load ptr, ptr %flat
  call void %f()
  ret void
}

define amdgpu_kernel void @masked(i32 %i) {
  %local = alloca [2 x ptr], align 16, addrspace(5)
  %second = getelementptr ptr, ptr addrspace(5) %local, i32 1
  store ptr @wanted, ptr addrspace(5) %local
  store ptr @other, ptr addrspace(5) %second
  %first = call ptr addrspace(5) @llvm.ptrmask.p5.i32(ptr addrspace(5) %second, i32 -16)
  %f = load ptr, ptr addrspace(5) %first
  call void %f()
  ret void
}

define amdgpu_kernel void @byte_by_byte(i8 %byte) {
  %slot = alloca ptr, addrspace(5)
  store ptr @wanted, ptr addrspace(5) %slot
  store i8 %byte, ptr addrspace(5) %slot
  %f = load ptr, ptr addrspace(5) %slot
  call void %f()
  ret void
}

define amdgpu_kernel void @in_halves() {
  %slot = alloca ptr, addrspace(5)
  %halves = load <2 x i32>, ptr addrspace(4) @only_wanted, align 8
  store <2 x i32> %halves, ptr addrspace(5) %slot, align 8
  %f = load ptr, ptr addrspace(5) %slot
  call void %f()
  ret void
}

define amdgpu_kernel void @unaligned_copy() {
  %bytes = alloca [12 x i8], align 8, addrspace(5)
  %odd = getelementptr i8, ptr addrspace(5) %bytes, i32 3
  store ptr @wanted, ptr addrspace(5) %odd, align 1
  %f = load ptr, ptr addrspace(5) %odd, align 1
  call void %f()
  ret void
}

define amdgpu_kernel void @holder_escapes() {
  %slot = alloca ptr, addrspace(5)
  %holder = alloca ptr, addrspace(5)
  %flat_slot = addrspacecast ptr addrspace(5) %slot to ptr
  %flat_holder = addrspacecast ptr addrspace(5) %holder to ptr
  store ptr @wanted, ptr %flat_slot
  store ptr %flat_slot, ptr %flat_holder
  store ptr %flat_holder, ptr addrspace(1) @published
  %f = load ptr, ptr %flat_slot
  call void %f()
  ret void
}

define amdgpu_kernel void @offset_from_null() {
  %bits = ptrtoint ptr @wanted to i64
  %f = getelementptr i8, ptr null, i64 %bits
  call void %f()
  ret void
}

define amdgpu_kernel void @exchanged(ptr %new) {
  %slot = alloca ptr, addrspace(5)
  store ptr @wanted, ptr addrspace(5) %slot
  %old = atomicrmw xchg ptr addrspace(5) %slot, ptr %new monotonic
  %f = load ptr, ptr addrspace(5) %slot
  call void %f()
  ret void
}

; Linking renames a struct that two files define.
define amdgpu_kernel void @renamed_struct(ptr %f) {
  call void %f(%pair.0 zeroinitializer)
  ret void
}
