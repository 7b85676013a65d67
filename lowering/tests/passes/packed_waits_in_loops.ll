; LLVM 22 deletes the wait in front of a loop's first barrier, and keeps an explicit one.
; lowering: lds-packed full
; target: gfx906 gfx942 gfx1030 gfx1100 gfx1201
; check: loop:
; check[gfx9|gfx10]: call void @llvm.amdgcn.s.waitcnt(i32 49279)
; check[gfx11]: call void @llvm.amdgcn.s.waitcnt(i32 64519)
; check[gfx12]: call void @llvm.amdgcn.s.wait.dscnt(i16 0)
; check: fence syncscope("workgroup") release
; asm[gfx9|gfx10|gfx11]: kernel s_waitcnt lgkmcnt(0)
; no-asm: kernel expcnt

@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @kernel() {
entry:
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %round
  store i32 1, ptr addrspace(3) %at
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, 64
  br i1 %again, label %loop, label %done
done:
  ret void
}
