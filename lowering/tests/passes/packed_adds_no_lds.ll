; The stack array fits in LDS once its accesses are narrowed, and must not be moved there.
; lowering: lds-packed full
; target: gfx942
; bytes: k 0

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %i, i32 %j) {
  %arr = alloca [3 x {i32, i16}], addrspace(5)
  %p = addrspacecast ptr addrspace(5) %arr to ptr
  %to = getelementptr inbounds {i32, i16}, ptr %p, i32 %i
  store i32 5, ptr %to
  %from = getelementptr inbounds {i32, i16}, ptr %p, i32 %j
  %v = load i32, ptr %from
  store i32 %v, ptr addrspace(1) %out
  ret void
}
