// After LLVM 22 has structurised this switch, case 1 falls through with the old value of `next`.
using Word = unsigned long long;

extern "C" __global__ void switch_fallthrough(Word* out, unsigned n, Word x, Word y, Word z) {
  Word* next = out + 16 * blockIdx.x;
  *next++ = 9;
  switch (n % 5) {
    case 0: *next++ = x; break;
    case 1: *next++ = y; [[fallthrough]];
    case 3: *next++ = z; break;
    default: *next++ = n;
  }
}
