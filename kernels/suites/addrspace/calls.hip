// Generic pointer parameters, and who passes what to them. Each function adds to the word that it
// is given, so a pointer that is taken for the wrong space gives a wrong sum or a fault.
#define LOCAL static __device__ __noinline__
#define KERNEL extern "C" __global__ void

constexpr unsigned THREADS = 64;

// One caller, which hands its own parameter on: to a local function, and to an exported one.
LOCAL void inner(int* p) { *p += 1; }
[[gnu::used]] __device__ __noinline__ void exported(int* p) { *p += 10; }
LOCAL void outer(int* p) {
  inner(p);
  exported(p);
}
KERNEL chain(int* out) { outer(out + threadIdx.x); }

// Several calls from several kernels, all with global memory at some offset.
LOCAL void agreed(int* p) { p[THREADS] += *p; }
KERNEL agree_once(int* out) { agreed(out + threadIdx.x); }
KERNEL agree_twice(int* out) {
  agreed(out + threadIdx.x);
  agreed(out + THREADS + threadIdx.x);
}

// Two kernels disagree.
LOCAL void disputed(int* p) { *p += 2; }
KERNEL dispute_global(int* out) { disputed(out + threadIdx.x); }
KERNEL dispute_lds(int* out) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = out[threadIdx.x];
  disputed(tile + threadIdx.x);
  out[threadIdx.x] = tile[threadIdx.x];
}

// One kernel passes global memory, and then an address that could be anything.
LOCAL void half_known(int* p) { *p += 3; }
LOCAL void one_of_two(int* known, int* unknown) { *known += *unknown; }
KERNEL unknown_pointer(int* out) {
  __shared__ int tile[THREADS];
  __shared__ int* volatile addresses[THREADS];
  const unsigned t = threadIdx.x;
  tile[t] = 100;
  addresses[t] = tile + t;
  half_known(out + t);
  half_known(addresses[t]);
  one_of_two(out + t, addresses[t]);
}

// Two parameters, each with a space of its own.
LOCAL void two_of_two(int* to, const int* from) { *to += *from; }
KERNEL two_spaces(int* out) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  two_of_two(out + threadIdx.x, tile + THREADS - 1 - threadIdx.x);
}

// The only direct call passes global memory, but the address is taken and then gets LDS.
LOCAL void escaped(int* p) { *p += 4; }
__device__ void (*hook)(int*) = escaped;
KERNEL escape(int* out) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = 20;
  escaped(out + threadIdx.x);
  hook(tile + threadIdx.x);
  out[threadIdx.x] += tile[threadIdx.x];
}

// The pointer changes its type on the way.
LOCAL void punned(int* p) { *p += 5; }
KERNEL pun(float* out) { punned((int*)(char*)out + threadIdx.x); }

// The pointers are constants: variables, and an offset from one.
__device__ int first, others[2];
LOCAL void given_constants(int* p) { atomicAdd(p, 1); }
KERNEL constants() {
  given_constants(&first);
  given_constants(&others[1]);
}

// The space has to be carried round a loop, through a choice, and into the function itself.
LOCAL int walk(const int* p, const int* q, unsigned depth) {
  int sum = 0;
#pragma unroll 1
  for (const int* at = depth % 2 ? p : q; at < p + 4 && at < q + 4; at++) sum += *at;
  return depth == 0 ? sum : sum ^ walk(q, p, depth - 1) * 3;
}
KERNEL cycles(int* out) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = walk(tile + threadIdx.x / 2, tile + threadIdx.x / 2 + 1, threadIdx.x % 2);
}

// Null is passed beside the first word of LDS, whose offset is 0.
LOCAL int unless_null(const int* p) { return p ? *p : -1; }
KERNEL maybe_null(int* out) {
  __shared__ int word;
  if (threadIdx.x == 0) word = out[THREADS - 1];
  __syncthreads();
  out[threadIdx.x] = unless_null(threadIdx.x % 2 ? nullptr : &word);
}
