; Alignments from 1 to 64 and nested types. Nothing is lost to padding.
; lowering: lds-args lds-module
; lds: kernel 60

@line = internal addrspace(3) global i32 poison, align 64
@bytes = internal addrspace(3) global [3 x i8] poison, align 1
@nested = internal addrspace(3) global [2 x { i8, [2 x double] }] poison
@0 = internal addrspace(3) global [4 x i8] poison, align 2
$odr = comdat any
@odr = linkonce_odr addrspace(3) global i8 undef, comdat

define internal void @touch() noinline {
  store volatile i32 1, ptr addrspace(3) @line, align 64
  store volatile i8 2, ptr addrspace(3) @bytes
  store volatile i16 3, ptr addrspace(3) @0
  store volatile i8 4, ptr addrspace(3) @odr
  ; check[lds-module]: store volatile double 5.000000e+00, ptr addrspace(3) getelementptr
  store volatile double 5.0, ptr addrspace(3) getelementptr ([2 x { i8, [2 x double] }], ptr addrspace(3) @nested, i32 0, i32 1, i32 1, i32 1)
  ret void
}

define amdgpu_kernel void @kernel() {
  call void @touch()
  ret void
}
