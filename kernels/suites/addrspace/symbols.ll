; What source cannot say: a function that is also called through an alias, and one that is called
; with another type than its own. Both are only ever given global memory, and both must stay flat.

target triple = "amdgcn-amd-amdhsa"

@other_name = hidden alias void (ptr), ptr @aliased

define internal void @aliased(ptr %p) noinline {
  %old = load i32, ptr %p
  %new = add i32 %old, 6
  store i32 %new, ptr %p
  ret void
}

define internal void @retyped(i32 %value, ptr %p) noinline {
  store i32 %value, ptr %p
  ret void
}

define amdgpu_kernel void @through_alias(ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %t
  %flat = addrspacecast ptr addrspace(1) %own to ptr
  call void @aliased(ptr %flat)
  call void @other_name(ptr %flat)
  ret void
}

define amdgpu_kernel void @with_another_type(ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %t
  %flat = addrspacecast ptr addrspace(1) %own to ptr
  call void @retyped(float 1.0, ptr %flat)
  ret void
}
