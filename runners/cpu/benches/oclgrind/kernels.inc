// The benchmark's kernels, in the part of the language that HIP and OpenCL C share.

KERNEL reduction(GLOBAL const int* in, GLOBAL int* out) {
  SHARED int partial[256];
  const unsigned t = THREAD_X;
  partial[t] = in[GROUP_X * 256 + t];
  BARRIER;
  for (unsigned step = 128; step > 0; step /= 2) {
    if (t < step) partial[t] += partial[t + step];
    BARRIER;
  }
  if (t == 0) out[GROUP_X] = partial[0];
}

KERNEL transpose(GLOBAL const int* in, GLOBAL int* out) {
  SHARED int tile[16][17];
  const unsigned x = THREAD_X, y = THREAD_Y, side = GROUPS_X * 16;
  tile[y][x] = in[(GROUP_Y * 16 + y) * side + GROUP_X * 16 + x];
  BARRIER;
  out[(GROUP_X * 16 + y) * side + GROUP_Y * 16 + x] = tile[x][y];
}

KERNEL histogram(GLOBAL const int* in, GLOBAL int* out) {
  SHARED int bins[256];
  const unsigned t = THREAD_X;
  bins[t] = 0;
  BARRIER;
  ATOMIC_ADD(&bins[in[GROUP_X * 256 + t] & 255], 1);
  BARRIER;
  ATOMIC_ADD(&out[t], bins[t]);
}

// Squares a matrix.
KERNEL product(GLOBAL const int* in, GLOBAL int* out) {
  SHARED int left[16][16];
  SHARED int right[16][16];
  const unsigned x = THREAD_X, y = THREAD_Y, side = GROUPS_X * 16;
  const unsigned row = GROUP_Y * 16 + y, column = GROUP_X * 16 + x;
  int sum = 0;
  for (unsigned start = 0; start < side; start += 16) {
    left[y][x] = in[row * side + start + x];
    right[y][x] = in[(start + y) * side + column];
    BARRIER;
    for (unsigned k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
    BARRIER;
  }
  out[row * side + column] = sum;
}
