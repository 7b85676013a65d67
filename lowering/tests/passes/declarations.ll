; A declaration may call back into anything exported, unless it promises not to.
; lowering: lds-args lds-module lds-pointer lds-packed full
; lds[lds-module]: calls_out 16
; lds[lds-args]: calls_out 16
; lds[lds-pointer]: calls_out 20
; lds: stays_in 0

@tile = internal addrspace(3) global [4 x i32] poison

declare void @elsewhere()
declare void @leaf() nocallback

define void @callback() {
  store volatile i32 1, ptr addrspace(3) @tile
  ret void
}

define amdgpu_kernel void @calls_out() {
  call void @elsewhere()
  ret void
}

define amdgpu_kernel void @stays_in() {
  call void @leaf()
  ret void
}
