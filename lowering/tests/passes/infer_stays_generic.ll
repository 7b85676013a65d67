; Every call here passes LDS, and none of these signatures may change.
; lowering: infer-args

@tile = internal addrspace(3) global i32 poison

; check: @replaceable(ptr %p)
; check: store i32 1, ptr %p
define weak void @replaceable(ptr %p) noinline {
  store i32 1, ptr %p
  ret void
}

; check: @inline_function(ptr %p)
; check: store i32 1, ptr %p
define linkonce_odr void @inline_function(ptr %p) noinline {
  store i32 1, ptr %p
  ret void
}

; check: @passed_to_itself(ptr %p, ptr %next)
; check: store ptr %next, ptr %p
define internal void @passed_to_itself(ptr %p, ptr %next) noinline {
  store ptr %next, ptr %p
  ret void
}

; Null has no space, but what is dereferenced is not null.
; check: @maybe_null(ptr %p)
; check: icmp eq ptr %p, null
; check: store i32 1, ptr addrspace(3)
define internal void @maybe_null(ptr %p) noinline {
entry:
  %absent = icmp eq ptr %p, null
  br i1 %absent, label %done, label %write
write:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

define amdgpu_kernel void @kernel() {
  %p = addrspacecast ptr addrspace(3) @tile to ptr
  call void @replaceable(ptr %p)
  call void @inline_function(ptr %p)
  call void @passed_to_itself(ptr %p, ptr @passed_to_itself)
  call void @maybe_null(ptr %p)
  call void @maybe_null(ptr null)
  ret void
}
