; A function that no kernel reaches still passes on what may be an LDS address, so a second run
; finds nothing new to specialise.
; lowering: full
; warning: `unreached` becomes a trap
; lds: kernel 0
; not: @sink.global

@tile = internal addrspace(3) global i32 poison
@data = addrspace(1) global i32 0

define internal void @sink(ptr %p) noinline {
  store i32 1, ptr %p
  ret void
}

define void @unreached(i1 %which) {
  %p = select i1 %which, ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr addrspacecast (ptr addrspace(1) @data to ptr)
  call void @sink(ptr %p)
  ret void
}

define amdgpu_kernel void @kernel() {
  ret void
}
