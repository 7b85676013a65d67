// The same work as kernels.hip, in loops for the host's vectors. Prints each one's name and its
// least CPU time for one pass, in nanoseconds.
#include <math.h>
#include <stdio.h>
#include <time.h>

using u32 = unsigned;
using u64 = unsigned long long;
constexpr u32 THREADS = 256, ROUNDS = 256;

alignas(64) u32 lds[THREADS], global[4 * THREADS], local[32][THREADS];
alignas(64) float xs[THREADS], ys[THREADS], zs[THREADS], least[THREADS];

static void escape(void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

static double now() {
  timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

template <class Pass> static void measure(const char* name, Pass pass) {
  double best = 1e30;
  for (int run = 0; run < 9; run++) {
    const double start = now();
    for (int repeat = 0; repeat < 32; repeat++) pass();
    best = fmin(best, (now() - start) / 32);
  }
  printf("%s %f\n", name, best);
}

#define KEEP(value)
#define ATOMIC_ADD(address, value) *(address) += (value)
#define LOCAL(index) local[index][t]
#define FAST_EXP2 exp2f
#define SHUFFLE(value, lane) lds[lane]

#define OPERATION(name, T, ...)                                 \
  {                                                             \
    alignas(64) static T all_x[THREADS], all_y[THREADS];        \
    for (u32 t = 0; t < THREADS; t++) all_x[t] = t + 1, all_y[t] = t + 3; \
    escape(all_y);                                              \
    measure(#name, [] {                                         \
      for (u32 r = 0; r < ROUNDS; r++) {                        \
        for (u32 t = 0; t < THREADS; t++) {                     \
          T &x = all_x[t], y = all_y[t];                        \
          __VA_ARGS__;                                          \
        }                                                       \
        escape(all_x);                                          \
      }                                                         \
    });                                                         \
  }

int main() {
#include "operations.inc"
  measure("nearest_neighbour", [] {
    // Like a wave, 64 points at a time stay in registers.
    for (u32 first = 0; first < THREADS; first += 64) {
      float x[64], y[64], z[64], best[64];
      for (u32 t = 0; t < 64; t++) x[t] = first + t, y[t] = 2 * x[t], z[t] = 3 * x[t], best[t] = 1e30f;
      for (u32 other = 0; other < THREADS; other++) {
        for (u32 t = 0; t < 64; t++) {
          const float dx = x[t] - xs[other], dy = y[t] - ys[other], dz = z[t] - zs[other];
          best[t] = fminf(best[t], dx * dx + dy * dy + dz * dz);
        }
      }
      for (u32 t = 0; t < 64; t++) least[first + t] = best[t];
    }
    escape(least);
  });
}
