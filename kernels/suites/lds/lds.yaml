# LDS in device functions, under every way of lowering it. Expected values are formulas, so they do
# not depend on any device; only `sum-of-random` asks the reference run.
#
# In the `lds` rules, 16 spare bytes cover the slots of lds-pointer and the padding behind them.
name: lds
matrix:
  target: [gfx90a, gfx942, gfx1100, sm_80, sm_90, native]
  lowering:
    - vendor
    - lds-args
    - lds-args+optimize
    - lds-module
    - lds-module+optimize
    - lds-pointer
    - lds-pointer+optimize
    - lds-packed
    - lds-packed+optimize
    - full
  opt: [O0, O2]
  exclude:
    - { opt: O0, lowering: "*+optimize" }  # at O0, clang tells the optimiser to keep out
tests:
  - name: sum
    source: sum.hip
    kernel: sum<${TYPE}, ${BLOCK}>
    params: { TYPE: [int, float], BLOCK: [64, 256, 1024] }
    launch: { grid: 3, block: BLOCK }
    args:
      - { name: in, type: "${TYPE}", len: 3 * BLOCK - 5, init: i % 23 - 7 }
      - name: out
        type: ${TYPE}
        len: 3
        expect: sum(k, i * BLOCK, min((i + 1) * BLOCK, 3 * BLOCK - 5), k % 23 - 7)
      - { name: n, type: u32, value: 3 * BLOCK - 5 }
    lds: &sum-lds
      - { when: { lowering: [vendor, "lds-args*", "lds-packed*", full] }, equals: 4 * BLOCK }
      - { when: { lowering: "lds-pointer*" }, max: 4 * BLOCK + 16 }
      - { when: { lowering: "lds-module*" }, equals: 2 * 4 * (64 + 256 + 1024) }  # all six arrays

  - name: sum-of-random
    source: sum.hip
    kernel: sum<float, ${BLOCK}>
    params: { BLOCK: 256 }
    launch: { grid: 4, block: BLOCK }
    args:
      - { name: in, type: f32, len: 4 * BLOCK, init: random }
      - { name: out, type: f32, len: 4, expect: reference, tolerance: { ulp: 4 } }
      - { name: n, type: u32, value: 4 * BLOCK }
    lds: *sum-lds

  - name: mixed-types
    source: mixed_types.hip
    kernel: mixed_types
    launch: { grid: 1, block: 33 }
    args:
      - { name: out, type: f64, len: 33, expect: (i + 1) % 33 * 1010101.5 }
    lds:
      - { when: { target: "sm_*", lowering: ["lds-args*", "lds-module*"] }, equals: 33 * (1 + 2 + 8 + 16) }
      - { max: 33 * (1 + 2 + 8 + 16) + 48 }  # for AMD, clang aligns every array to 16

  - name: high-addresses
    source: high_addresses.hip
    buffers:
      out: { type: u32, len: 64, expect: 1001 * i }
    steps:
      - { kernel: both, launch: { grid: 1, block: 64 }, args: [out] }
      - { kernel: small_only, launch: { grid: 1, block: 64 }, args: [out] }

  - name: cube
    source: cube.hip
    kernel: cube
    launch: { grid: 1, block: [8, 4, 3] }
    args:
      - { name: out, type: i32, len: 96, expect: 95 - i + 1000 * ((2 * 4 + 1) * 8 + 5) }
    lds: { min: 4 * 3 * 4 * 9, max: 4 * 3 * 4 * 9 + 16 }

  - name: direct-diamond
    source: diamonds.hip
    kernel: direct
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: 2 * (64 - i) }
    lds: &one-array { min: 256, max: 256 + 16 }

  - name: indirect-diamond
    source: diamonds.hip
    kernel: indirect
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: 3 * (64 - i) }
    lds: *one-array

  - name: virtual-call
    source: virtual.hip
    kernel: virtual_call
    launch: { grid: 2, block: 64 }
    args:
      - { name: out, type: i32, len: 128, expect: "i < 64 ? 63 - i : (i + 1) % 64" }
    lds: { min: 256, max: 2 * 256 + 16 }

  - name: virtual-call-in-constructor
    source: constructor_call.hip
    kernel: k
    matrix: &calls { target: [gfx942, gfx1100, sm_90, native], lowering: [vendor, lds-args, full] }
    launch: { grid: 1, block: 64 }
    args:
      - { name: during, type: i32, len: 64, expect: i + 1 }
      - { name: after, type: i32, len: 64, expect: 1063 - i }

  - name: tagged-union
    source: tagged_union.hip
    kernel: k
    matrix: *calls
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: 1063 - i }
      - { name: plain, type: i32, value: 1 }

  - name: uncopied-function
    source: uncopied.hip
    matrix: *calls
    buffers:
      first: { type: i32, len: 64, expect: 101 * (63 - i) }
      second: { type: i32, len: 64, expect: 164 - i }
    steps:
      - { kernel: alone, launch: &dynamic { grid: 1, block: 64, dynamic_lds: 256 }, args: [first] }
      - { kernel: with_own, launch: *dynamic, args: [second] }
    lds:
      - { when: { lowering: full }, kernel: alone, equals: 256 }
      - { when: { lowering: full }, kernel: with_own, equals: 256 + 512 }

  - name: separate-storage
    source: separate_storage.hip
    kernel: k
    matrix: { target: [gfx942, sm_90, native], lowering: [vendor, lds-args+optimize], opt: O2, toolchain: default } # a built-in of clang
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: 263 - i }
      - { name: first, type: i32, value: 1 }
      - { name: second, type: i32, value: 1 }

  - name: shared-function
    source: sharing.hip
    buffers:
      first: { type: i32, len: 64, expect: (i + 1) % 64 }
      second: { type: i32, len: 64, expect: (i + 1) % 64 + 1000 * (63 - i) }
    steps:
      - { kernel: narrow, launch: { grid: 1, block: 64 }, args: [first] }
      - { kernel: wide, launch: { grid: 1, block: 64 }, args: [second] }
    lds:
      - { kernel: narrow, min: 256, max: 256 + 16 }
      - { kernel: wide, min: 256 + 512, max: 256 + 512 + 16 }

  - name: without-lds
    source: sharing.hip
    kernel: without_lds
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: 2 * i }
    lds: { equals: 0 }

  - name: without-arguments
    source: sharing.hip
    globals:
      total: { type: i32, len: 1, expect: 7 + (1 + 2 + 3) * (63 * 64 / 2) }
    steps:
      - for: { BLOCKS: [1, 2, 3] }
        kernel: without_arguments
        launch: { grid: BLOCKS, block: 64 }
    lds: *one-array

  - name: recursion
    source: recursion.hip
    kernel: recursion
    launch: { grid: 1, block: 64 }
    args:
      - { name: in, type: i32, len: 64, init: i * i }
      - { name: out, type: i32, len: 64, expect: "6 * sum(k, 0, 64, k * k)" }
    lds: *one-array

  - name: dynamic
    source: dynamic.hip
    params: { WORDS: [100, 15000] }  # the second is past the 48 KiB that CUDA gives unasked
    buffers:
      alone: { type: u32, len: 64, expect: WORDS - 1 - i }
      behind: { type: u32, len: 64, expect: WORDS - 1 - i + 100000 * (63 - i) }
    steps:
      - kernel: dynamic_only
        launch: &dynamic { grid: 1, block: 64, dynamic_lds: 4 * WORDS }
        args: [alone, { type: u32, value: WORDS }]
      - kernel: dynamic_behind_static
        launch: *dynamic
        args: [behind, { type: u32, value: WORDS }]
    lds:
      - { kernel: dynamic_only, max: 16 }
      - { kernel: dynamic_behind_static, min: 67, max: 96 }

  - name: scan
    source: scan.hip
    params: { BLOCK: 128 }
    defines: { BLOCK: BLOCK }
    buffers:
      data: { type: i32, len: 5 * BLOCK, init: i % 9, expect: i / 9 * 36 + i % 9 * (i % 9 + 1) / 2 }
      totals: { type: i32, len: 5 }
    steps:
      - { kernel: scan, launch: { grid: 5, block: BLOCK }, args: [data, totals] }
      - { kernel: scan, launch: { grid: 1, block: 5 }, args: [totals, null] }
      - { kernel: carry, launch: { grid: 5, block: BLOCK }, args: [data, totals] }
    lds:
      - { kernel: scan, min: 8 * BLOCK, max: 8 * BLOCK + 16 }
      - { kernel: carry, equals: 0 }

  - name: transpose
    source: transpose.hip
    kernel: transpose
    launch: { grid: [3, 2], block: [16, 16] }
    args:
      - { name: in, type: f32, len: 20 * 37, init: i + 0.25 }
      - { name: out, type: f32, len: 20 * 37, expect: i % 20 * 37 + i / 20 + 0.25 }
      - { name: rows, type: u32, value: 20 }
      - { name: columns, type: u32, value: 37 }
    lds: { min: 4 * 16 * 17, max: 4 * 16 * 17 + 16 }

  - name: histogram
    source: histogram.hip
    kernel: histogram
    launch: { grid: 3, block: 128 }
    args:
      - { name: in, type: u8, len: 1000, init: i * i % 251 }
      - { name: counts, type: u32, len: 32, init: 0, expect: "sum(k, 0, 1000, k * k % 251 % 32 == i)" }
      - { name: n, type: u32, value: 1000 }
    lds: { min: 128, max: 128 + 16 }

  - name: linked
    source: [linked_kernels.hip, linked_library.hip]
    buffers:
      data: { type: i32, len: 64, init: i, expect: (i + 5) % 64 + 1 }
    steps:
      - { kernel: mirrors, launch: &one-block { grid: 1, block: 64 }, args: [data] }
      - { kernel: does_both, launch: *one-block, args: [data] }
      - { kernel: does_neither, launch: *one-block, args: [data] }
    lds:
      - { kernel: does_neither, equals: 0 }
      - { kernel: does_both, max: 4 * (64 + 128) + 16 }
      - { when: { lowering: [vendor, "lds-args*", "lds-packed*", full] }, kernel: mirrors, equals: 4 * 64 }
