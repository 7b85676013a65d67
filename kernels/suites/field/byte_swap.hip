// For gfx1100 at O0, LLVM 22 moves each half of the result with a 16-bit move.
extern "C" __global__ void byte_swap(unsigned long long* value) { *value = __builtin_bswap64(*value); }
