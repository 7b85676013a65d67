; Of a struct's fields, those that the kernel cannot have overwritten are global.
; lowering: mark-global
; target: sm_90

@tile = internal addrspace(3) global [2 x i32] poison

; check: @partly_overwritten
; check: alloca { ptr, ptr }
define ptx_kernel void @partly_overwritten(ptr byval({ ptr, ptr }) %args, i1 %c) {
entry:
  %second = getelementptr i8, ptr %args, i64 8
  br i1 %c, label %overwrite, label %use
overwrite:
  store ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr %second
  br label %use
use:
  ; check: addrspacecast ptr %kept to ptr addrspace(1)
  %kept = load ptr, ptr %args
  ; not: addrspacecast ptr %changed
  %changed = load ptr, ptr %second
  %value = load i32, ptr %changed
  store i32 %value, ptr %kept
  ret void
}

; check: @integers
; not: alloca
define ptx_kernel void @integers(ptr byval(i64) %args, i64 %address, i64 %number) {
  %field = load i64, ptr %args
  ; check: addrspacecast ptr %a to ptr addrspace(1)
  %a = inttoptr i64 %field to ptr
  ; check: addrspacecast ptr %b to ptr addrspace(1)
  %b = inttoptr i64 %address to ptr
  ; not: addrspacecast ptr %c
  %c = inttoptr i64 %number to ptr
  store i64 %number, ptr %a
  store i64 1, ptr %b
  store i64 2, ptr %c
  ret void
}
