; `ptxas` can drop a variable that is only compared, as long as it is a symbol of its own.
; lowering: lds-packed full
; target: sm_90
; check: @marker = internal addrspace(3) global [64 x i32] poison, align 4, !wavecheck.apart
; check: @__lds_frame_kernel = internal addrspace(3) global [16 x i8]

@marker = internal addrspace(3) global [64 x i32] poison, align 4
@tile = internal addrspace(3) global [4 x i32] poison, align 4

define ptx_kernel void @kernel(ptr %p) {
  %is_marker = icmp eq ptr %p, addrspacecast (ptr addrspace(3) @marker to ptr)
  %flag = zext i1 %is_marker to i32
  store volatile i32 %flag, ptr addrspace(3) @tile
  ret void
}
