; A call through a table becomes direct early enough for its arguments to be specialised.
; lowering: full
; check: call void @first.k0(ptr addrspace(1)

@tile = internal addrspace(3) global i32 poison
@table = internal addrspace(4) constant [2 x ptr] [ptr @first, ptr @second]

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %which) {
  %entry = getelementptr ptr, ptr addrspace(4) @table, i32 %which
  %callee = load ptr, ptr addrspace(4) %entry
  %flat = addrspacecast ptr addrspace(1) %out to ptr
  call void %callee(ptr %flat)
  ret void
}

define internal void @first(ptr %out) noinline {
  %old = atomicrmw volatile add ptr addrspace(3) @tile, i32 1 monotonic
  store i32 %old, ptr %out
  ret void
}

define internal void @second(ptr %out) noinline {
  store i32 2, ptr %out
  ret void
}
