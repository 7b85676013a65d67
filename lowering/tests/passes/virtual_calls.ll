; Each kernel builds an object of another class. The methods have one type and one slot, but the
; object's vtable is known, so each kernel pays for its own.
; lowering: lds-args
; target: gfx942
; lds: small 64
; lds: large 4096

@few = internal addrspace(3) global [16 x i32] poison
@many = internal addrspace(3) global [1024 x i32] poison
@_ZTV5Small = internal addrspace(1) constant [3 x ptr] [ptr null, ptr null, ptr @small_method]
@_ZTV5Large = internal addrspace(1) constant [3 x ptr] [ptr null, ptr null, ptr @large_method]

define internal void @small_method(ptr %this) {
  store volatile i32 1, ptr addrspace(3) @few
  ret void
}

define internal void @large_method(ptr %this) {
  store volatile i32 1, ptr addrspace(3) @many
  ret void
}

define internal void @construct_small(ptr %this) noinline {
  store ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @_ZTV5Small, i64 16), ptr %this
  ret void
}

define amdgpu_kernel void @small() {
  %object = alloca ptr, addrspace(5)
  %this = addrspacecast ptr addrspace(5) %object to ptr
  call void @construct_small(ptr %this)
  %vtable = load ptr addrspace(1), ptr %this
  %method = load ptr, ptr addrspace(1) %vtable
  call void %method(ptr %this)
  ret void
}

define amdgpu_kernel void @large() {
  %object = alloca ptr, addrspace(5)
  %this = addrspacecast ptr addrspace(5) %object to ptr
  store ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @_ZTV5Large, i64 16), ptr %this
  %vtable = load ptr addrspace(1), ptr %this
  %method = load ptr, ptr addrspace(1) %vtable
  call void %method(ptr %this)
  ret void
}
