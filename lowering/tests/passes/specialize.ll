; Callers disagree, so each space gets a copy: of an exported, recursive function, and of what that
; calls. The copies share the function's one variable.
; lowering: specialize-args+lds-args full
; lds: kernel 260
; asm[gfx]: leaf ds_write
; asm[gfx]: leaf global_store
; asm[sm]: leaf st.shared
; asm[sm]: leaf st.global

@tile = internal addrspace(3) global [64 x i32] poison
@calls = internal addrspace(3) global i32 poison

define internal void @leaf(ptr %p) noinline {
  store i32 1, ptr %p
  %old = atomicrmw add ptr addrspace(3) @calls, i32 1 monotonic
  ret void
}

; check: define void @walk(ptr %p, i32 %n)
define void @walk(ptr %p, i32 %n) noinline {
entry:
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %more
more:
  %next = getelementptr inbounds i32, ptr %p, i32 1
  %less = sub i32 %n, 1
  call void @walk(ptr %next, i32 %less)
  br label %end
end:
  %at = phi ptr [ %p, %entry ], [ %next, %more ]
  call void @leaf(ptr %at)
  ret void
}

; check: call void @walk.lds(ptr addrspace(3)
; check: call void @walk.global(ptr addrspace(1) %out
define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %n) {
  call void @walk(ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 %n)
  %flat = addrspacecast ptr addrspace(1) %out to ptr
  call void @walk(ptr %flat, i32 %n)
  ret void
}
