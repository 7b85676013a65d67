//! The types and functions that a program declares if it uses them.

pub(super) const LAUNCH: &str =
    "struct Launch { unsigned n; unsigned* data; size_t address; unsigned* p; };";

/// Too large for registers, so it is passed in memory.
pub(super) const ARGUMENTS: &str =
    "struct Arguments { unsigned sum, n; unsigned* p; unsigned unused[14]; };";

pub(super) const RECORD: &str = "template <class T> struct Record { char tag; T value; };";

pub(super) const VECTOR: &str = "\
#ifdef __NVCC__
typedef uint4 Vector;
#else
typedef unsigned Vector __attribute__((ext_vector_type(4)));
#endif";

/// Needs [`VECTOR`].
pub(super) const TABLE: &str = "\
template <class F> union Table { F entries[2]; Vector vector; unsigned words[4]; char bytes[16]; };";

/// The base of every class. `call` keeps the optimiser from seeing the object's class.
pub(super) const ROOT: &str = "\
struct Root {
  unsigned result;
  __device__ virtual unsigned run(unsigned, unsigned, unsigned*) { return 0; }
  __device__ __attribute__((noinline)) unsigned call(unsigned sum, unsigned n, unsigned* p) {
    return run(sum, n, p);
  }
};";

/// The third parameter keeps it apart from the one in `<new>`, which only some compilers include.
pub(super) const PLACEMENT_NEW: &str =
    "__device__ inline void* operator new(size_t, void* at, int) { return at; }";

pub(super) const ADDRESS_OF: &str = "\
static __device__ unsigned address_of(void* p) { volatile size_t bits = (size_t)p; return bits; }";

pub(super) const RESTRICT_COPY: &str = "\
static __device__ void restrict_copy(unsigned* __restrict__ from, unsigned* __restrict__ to) {
  unsigned held = *from;
  __syncthreads();
  *to = ~held;
}";

pub(super) const ASSUME_SEPARATE: &str = "\
#ifdef __NVCC__
#define __builtin_assume_separate_storage(a, b)
#endif";

pub(super) const RETURNED: &str =
    "static __device__ __attribute__((noinline)) unsigned* returned(unsigned* p) { return p; }";

pub(super) const REFERENCED: &str =
    "static __device__ __attribute__((noinline)) unsigned& referenced(unsigned& x) { return x; }";

pub(super) const UNTAGGED: &str = "\
static __device__ __attribute__((noinline)) unsigned* untagged(size_t bits) {
  return (unsigned*)(bits & ~(size_t)1);
}";

pub(super) const ALIGN_DOWN: &str = "\
#ifdef __NVCC__
#define __builtin_align_down(p, bytes) ((size_t)(p) & -(size_t)(bytes))
#endif";

/// The macro that says that pointers may leave their objects. Without it, integers do so for them.
pub(super) const POINTERS_WRAP: &str = "POINTERS_WRAP";

/// The bias is more than any LDS address, and the compiler does not know that `blockIdx.y` is 0.
pub(super) const UNBIASED: &str = "\
#define BIAS (50000 + (long)blockIdx.y)
#ifdef POINTERS_WRAP
#define MOVED(p, by) ((p) + (by))
#else
#define MOVED(p, by) ((unsigned*)((size_t)(p) + 4 * (by)))
#endif
static __device__ __attribute__((noinline)) unsigned* unbiased(unsigned* p) {
  unsigned* volatile held = p;
  return MOVED(held, BIAS);
}";

pub(super) const COPIED_BY_BYTES: &str = "\
static __device__ unsigned* copied_by_bytes(unsigned* p) {
  unsigned* copy;
  for (unsigned i = 0; i < sizeof p; ++i) ((char*)&copy)[i] = ((char*)&p)[i];
  return copy;
}";

pub(super) const THROUGH_ASSEMBLY: &str = r#"#ifdef __AMDGCN__
#define THROUGH_ASSEMBLY(value, nvidia_register) asm volatile("" : "+v"(value))
#else
#define THROUGH_ASSEMBLY(value, nvidia_register) asm volatile("" : nvidia_register(value))
#endif"#;

/// Needs [`THROUGH_ASSEMBLY`].
pub(super) const HIDDEN: &str =
    r#"static __device__ unsigned* hidden(unsigned* p) { THROUGH_ASSEMBLY(p, "+l"); return p; }"#;
