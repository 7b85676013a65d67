# Operations that have one right answer, on awkward operands. Every device must agree with `sim`, bit
# for bit. So a GPU that passes bears out `sim`, and with it `emu` or `ptx`, which pass too.
#
# Element `i` of an output is result `i % 128` of thread `i / 128`, whose operands start at
# `in[i / 128 * 3]`.
name: conformance
toolchains:
  wave64: { features: +wavefrontsize64 }
matrix:
  target: [gfx90a, gfx942, gfx1100, gfx1201, sm_90, native]
  opt: [O0, O2]
  toolchain: [default, wave64]
  exclude:
    - { toolchain: wave64, target: ["gfx9*", "sm_*"] }
    - { toolchain: wave64, opt: O0 }
tests:
  - &in-both-register-files
    name: integers
    source: integers.hip
    params: { KERNEL: [integers8, integers16, integers32, integers64] }
    buffers:
      in: &operands { type: u64, len: 3 * 384, init: random }
      dice: *operands
      work: &work { type: u64, len: 4 * 384, init: 0 }
      out: &results { type: u64, len: 128 * 384, init: 0, expect: reference }
      uniform_out: { <<: *results, len: 128 * 96 }
    steps:
      - &make-awkward
        kernel: make_awkward
        launch: { grid: 12, block: 96 }
        args: [in, dice]
      # Workgroups of 96 leave a wave of 64 partly empty.
      - &each-thread
        kernel: ${KERNEL}
        launch: { grid: 4, block: 96, dynamic_lds: 32 * 96 }
        args: [in, out, work]
      - kernel: ${KERNEL}_uniform
        launch: { grid: 96, block: 1 }
        args: [in, uniform_out, work]
  - <<: *in-both-register-files
    name: floats
    source: floats.hip
    params: { KERNEL: [floats16, floats32, floats64] }
  - <<: *in-both-register-files
    name: vectors
    source: floats.hip
    params: { KERNEL: vectors }
  - <<: *in-both-register-files
    name: calls
    source: movement.hip
    params: { KERNEL: calls }
  - &in-vector-registers
    name: atomics
    source: atomics.hip
    params: { KERNEL: [atomics16, atomics32, atomics64] }
    buffers: { in: *operands, dice: *operands, work: *work, out: *results }
    steps: [*make-awkward, *each-thread]
  - <<: *in-vector-registers
    name: movement
    source: movement.hip
    params: { KERNEL: [shuffles, memory] }
