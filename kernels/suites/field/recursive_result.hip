// LLVM 22's amdgpu-attributor takes the result of the inner call for a value of the outer one, and
// so `count` returns after one step. It needs the indirect call, which sets the analysis going.
#define CALLED static __device__ __attribute__((noinline))

CALLED unsigned count(unsigned total, unsigned steps);
CALLED unsigned relay(unsigned total, unsigned steps) { return count(total, steps); }
CALLED unsigned keep(unsigned total, unsigned) { return total; }

__shared__ unsigned last;

CALLED unsigned count(unsigned total, unsigned steps) {
  last = ++total;
  return steps > 0 ? relay(total, steps - 1) : total;
}

extern "C" __global__ void recursive_result(unsigned* out, unsigned start, unsigned steps) {
  const unsigned total = relay(start, steps);
  decltype(&keep) table[] = {keep, count};
  out[0] = table[total > 100](total, threadIdx.x);
}
