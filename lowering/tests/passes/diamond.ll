; Two ways lead to one variable. One kernel takes them, and one takes neither.
; lowering: lds-args lds-module lds-pointer lds-packed full
; lds[lds-args|lds-module]: reaches 16
; lds[lds-pointer]: reaches 20
; lds: plain 0
; not: @tile

@tile = internal addrspace(3) global [4 x i32] poison, align 4

; check[lds-args]: define internal void @owner(i32 %i, ptr addrspace(3) %lds)
define internal void @owner(i32 %i) noinline {
  ; check[lds-args]: getelementptr [4 x i32], ptr addrspace(3) %lds, i32 0, i32 %i
  ; check[lds-module]: getelementptr [4 x i32], ptr addrspace(3) @__lds_common, i32 0, i32 %i
  ; check[lds-pointer]: load i16, ptr addrspace(3) @__lds_common
  ; check[lds-pointer gfx]: zext i16
  ; check[lds-pointer sm]: sext i16
  %at = getelementptr [4 x i32], ptr addrspace(3) @tile, i32 0, i32 %i
  store volatile i32 1, ptr addrspace(3) %at
  ret void
}

define internal void @left() noinline {
  ; check[lds-args]: tail call void @owner(i32 noundef 1, ptr addrspace(3) %lds) #
  tail call void @owner(i32 noundef 1) convergent
  ret void
}

define internal void @right() noinline {
  call void @owner(i32 2)
  ret void
}

define amdgpu_kernel void @reaches() {
  call void @left()
  call void @right()
  ret void
}

define amdgpu_kernel void @plain() {
  ret void
}
