; LLVM takes a large array of no stated alignment to be aligned to 16 bytes, and marks accesses so.
; lowering: lds-args lds-packed
; target: gfx942
; check: @__lds_frame_kernel = internal addrspace(3) global [72 x i8] poison, align 16
; check: store volatile <4 x i32> zeroinitializer, ptr addrspace(3) @__lds_frame_kernel, align 16

@small = internal addrspace(3) global i64 poison
@large = internal addrspace(3) global [16 x i32] poison

define amdgpu_kernel void @kernel() {
  store volatile i64 1, ptr addrspace(3) @small
  store volatile <4 x i32> zeroinitializer, ptr addrspace(3) @large, align 16
  ret void
}
