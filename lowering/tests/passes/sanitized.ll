; AddressSanitizer's checks of LDS are added by the back end, which needs the variables as they are.
; lowering: lds-args lds-module lds-pointer lds-packed full
; target: gfx942
; warning: AddressSanitizer
; check: @row = internal addrspace(3) global
; asm: k __asan_report_store4

@row = internal addrspace(3) global [16 x i32] poison
define amdgpu_kernel void @k(i32 %i) sanitize_address {
  %at = getelementptr i32, ptr addrspace(3) @row, i32 %i
  store i32 1, ptr addrspace(3) %at
  ret void
}
!llvm.module.flags = !{!0}
!0 = !{i32 4, !"nosanitize_address", i32 1}
