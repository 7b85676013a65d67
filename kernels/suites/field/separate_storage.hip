// The hint is true of the source. LLVM 22 merges the two arrays into one struct and keeps it, so
// that it says that the struct is separate from itself. At O3, GVN then reads the stale 1.
extern "C" __global__ void separate_storage(int* out, int i, int j) {
  __shared__ int a[128], b[64];
  __builtin_assume_separate_storage(a, b);
  const int t = threadIdx.x;
  b[t] = t;
  a[2 * t + i] = 1;
  a[2 * t + j] = 2;
  const int own = a[2 * t + i];
  __syncthreads();
  out[t] = 100 * own + b[63 - t];
}
