// Addresses that reach a kernel inside its arguments, and go on to functions.
#define LOCAL static __device__ __noinline__
#define KERNEL extern "C" __global__ void

constexpr unsigned THREADS = 64;

struct View {
  int* data;
  int bias;
};

struct Nested {
  char tag;
  View views[2];
};

struct Handle {
  int bias;
  unsigned long long address;
};

LOCAL void add_to_field(int* p, int value) { p[threadIdx.x] += value; }
KERNEL pointer_field(View view) { add_to_field(view.data, view.bias); }

LOCAL void add_nested(int* to, const int* from, int value) { to[threadIdx.x] += from[threadIdx.x] + value; }
KERNEL nested_fields(Nested all) { add_nested(all.views[0].data, all.views[1].data, all.tag + all.views[1].bias); }

LOCAL void add_to_integer_field(int* p, int value) { p[threadIdx.x] += value; }
KERNEL integer_field(Handle handle) { add_to_integer_field((int*)handle.address, handle.bias); }

LOCAL void add_to_integer(int* p) { p[threadIdx.x] += 9; }
KERNEL integer_argument(unsigned long long address) { add_to_integer((int*)address); }

// This integer is also a number, so it may be an offset and no address at all.
LOCAL void add_to_number(int* p, int value) { p[threadIdx.x] += value; }
KERNEL integer_with_other_uses(unsigned long long address) { add_to_number((int*)address, address % 4 + 1); }

// The kernel points its own copy of the field at LDS.
LOCAL void retarget(View* view, int* data) { view->data = data; }
LOCAL int read_overwritten(const int* p) { return p[THREADS - 1 - threadIdx.x]; }
KERNEL overwritten_field(View view, int* out) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = view.data[threadIdx.x] + view.bias;
  __syncthreads();
  retarget(&view, tile);
  out[threadIdx.x] = read_overwritten(view.data);
}

// The same with a plain store, which only unoptimised code keeps.
KERNEL assigned_field(View view, int* out) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = view.data[threadIdx.x] + view.bias;
  __syncthreads();
  view.data = tile;
  out[threadIdx.x] = view.data[THREADS - 1 - threadIdx.x];
}
