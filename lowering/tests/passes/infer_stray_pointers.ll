; Without `inbounds`, a pointer may be far outside its LDS object, where a cast to LDS and back would
; change it. Such a parameter is narrowed only if it is never cast back.
; lowering: infer-args specialize-args

@tile = internal addrspace(3) global [64 x i32] poison

; check: define internal void @keeps(ptr %p
define internal void @keeps(ptr %p, ptr addrspace(1) %out) noinline {
  store ptr %p, ptr addrspace(1) %out
  ret void
}

define internal void @keeps_in_bounds(ptr %p, ptr addrspace(1) %out) noinline {
  store ptr %p, ptr addrspace(1) %out
  ret void
}

define internal void @accesses(ptr %p, i64 %i) noinline {
  %at = getelementptr i32, ptr %p, i64 %i
  store i32 1, ptr %at
  ret void
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i64 %i, i64 %j) {
  %stray = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %i
  %inside = getelementptr inbounds i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %i
  call void @keeps(ptr %stray, ptr addrspace(1) %out)
  call void @keeps_in_bounds(ptr %inside, ptr addrspace(1) %out)
  call void @accesses(ptr %stray, i64 %j)
  ret void
}

; check: define internal void @keeps_in_bounds(ptr addrspace(3) %p
; check: define internal void @accesses(ptr addrspace(3) %p
; check: getelementptr i32, ptr addrspace(3) %p
