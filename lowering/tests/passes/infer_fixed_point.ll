; The space goes round a loop, through a select, a return and recursion, and into a memcpy.
; lowering: infer-args
; no-asm[gfx]: walk flat_
; asm[gfx]: walk ds_read
; asm[sm]: walk ld.shared

@tile = internal addrspace(3) global [64 x i32] poison

; check: void @kernel
; check: call void @walk(ptr addrspace(3) @tile, ptr addrspace(1) %out, i32 %n)
define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %n) {
  %flat = addrspacecast ptr addrspace(1) %out to ptr
  call void @walk(ptr nonnull addrspacecast (ptr addrspace(3) @tile to ptr), ptr %flat, i32 %n)
  ret void
}

; Offset 0 is an address in LDS, so `nonnull` has to go.
; check: define internal ptr @same(ptr addrspace(3) %p)
define internal ptr @same(ptr returned nonnull %p) noinline {
  ret ptr %p
}

; check: define internal void @walk(ptr addrspace(3) %start, ptr addrspace(1) %out, i32 %n)
define internal void @walk(ptr nonnull %start, ptr %out, i32 %n) noinline {
entry:
  br label %loop
loop:
  ; check: phi ptr addrspace(3)
  ; not: phi ptr [
  %at = phi ptr [ %start, %entry ], [ %next, %loop ]
  %value = load i32, ptr %at
  %step = getelementptr inbounds i32, ptr %at, i64 1
  %odd = trunc i32 %value to i1
  %next = select i1 %odd, ptr %step, ptr %start
  %done = icmp eq i32 %value, %n
  br i1 %done, label %exit, label %loop
exit:
  %back = call ptr @same(ptr %next)
  ; check: call void @llvm.memcpy.p1.p3.i64
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %out, ptr align 4 %back, i64 8, i1 false)
  br i1 %odd, label %again, label %end
again:
  call void @walk(ptr %back, ptr %out, i32 %value)
  br label %end
end:
  ret void
}
