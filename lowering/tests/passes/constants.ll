; LDS addresses inside constants: on repeated phi edges, in aggregates, as integers, and stored.
; lowering: lds-args lds-module lds-pointer lds-packed full
; lds[lds-args|lds-module]: kernel 72
; not: @a =
; not: = alias

@a = internal addrspace(3) global [16 x i32] poison
@b = internal addrspace(3) global i64 poison
@middle = internal alias i32, getelementptr (i8, ptr addrspace(3) @a, i32 32)
@again = alias i32, ptr addrspace(3) @middle

define internal ptr @pick(i32 %case, ptr %out) noinline {
entry:
  store volatile <2 x ptr addrspace(3)> <ptr addrspace(3) @a, ptr addrspace(3) @again>, ptr %out
  store volatile { i32, [1 x ptr addrspace(3)] } { i32 7, [1 x ptr addrspace(3)] [ptr addrspace(3) @b] }, ptr %out
  store volatile i32 sub (i32 ptrtoint (ptr addrspace(3) @b to i32), i32 ptrtoint (ptr addrspace(3) @a to i32)), ptr %out
  %old = atomicrmw add ptr addrspace(3) @b, i64 1 monotonic
  switch i32 %case, label %other [
    i32 0, label %done
    i32 1, label %done
  ]
other:
  br label %done
done:
  %p = phi ptr [ addrspacecast (ptr addrspace(3) @middle to ptr), %entry ], [ addrspacecast (ptr addrspace(3) @middle to ptr), %entry ], [ null, %other ]
  ret ptr %p
}

define amdgpu_kernel void @kernel(i32 %case, ptr %out) {
  %p = call ptr @pick(i32 %case, ptr %out)
  store i32 1, ptr %p
  ret void
}
