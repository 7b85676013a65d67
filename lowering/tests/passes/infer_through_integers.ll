; A global address survives a trip through an integer or a stack slot. An LDS address does not.
; lowering: infer-args
; target: gfx942
; asm: from_global global_store
; asm: from_lds flat_store

@tile = internal addrspace(3) global i32 poison

define internal void @from_global(ptr %p) noinline optnone {
  %slot = alloca ptr, addrspace(5)
  %slot.flat = addrspacecast ptr addrspace(5) %slot to ptr
  store ptr %p, ptr %slot.flat
  %again = load ptr, ptr %slot.flat
  store i32 1, ptr %again
  ret void
}

define internal void @from_lds(ptr %p) noinline {
  store i32 1, ptr %p
  ret void
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
  %bits = ptrtoint ptr addrspace(1) %out to i64
  %flat = inttoptr i64 %bits to ptr
  call void @from_global(ptr %flat)
  call void @from_lds(ptr inttoptr (i64 ptrtoint (ptr addrspace(3) @tile to i64) to ptr))
  ret void
}
