; LLVM expands ldexp into at most three multiplications. For half, those reach only 2^-20.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @half_ldexp(ptr %out, i32 %scale) {
  %scaled = call half @llvm.ldexp.f16.i32(half 1024.0, i32 %scale)
  store half %scaled, ptr %out
  ret void
}
