# What today's kernels are made of: matrix instructions, asynchronous copies, narrow floats, and the
# device's C library. None of them needs an SDK.
name: modern
matrix:
  target: [gfx90a, gfx942, gfx1100, gfx1201, sm_80, sm_90, native]
  lowering: [vendor, full]
  opt: [O0, O2]
  toolchain: default # the sources use clang's extensions
tests:
  - &product
    name: product
    source: matrix.hip
    params: { TYPE: [f16, f32, i8] }
    kernel: product_${TYPE}
    launch: { grid: 1, block: 128 }
    args:
      - { name: a, type: i32, len: 512, init: i % 7 - 3 }
      - { name: b, type: i32, len: 512, init: i % 11 - 4 }
      - &result
        name: d
        type: f32
        len: 256
        expect: sum(k, 0, 32, ((i / 16 * 32 + k) % 7 - 3) * ((i % 16 * 32 + k) % 11 - 4))
    code:
      - { when: { opt: O2, target: gfx942 }, function: "product_${TYPE}", require: v_mfma }
      - { when: { opt: O2, target: sm_90 }, function: "product_${TYPE}", require: [ldmatrix, mma.sync] }
      - { when: { opt: O2, target: [gfx1100, gfx1201], TYPE: [f16, i8] }, function: "product_${TYPE}", require: v_wmma }

  # Apart, since a driver that cannot read these instructions refuses their whole module.
  - <<: *product
    name: product-f8
    params: { TYPE: f8 }
    defines: { NEEDS_CUDA_12_4: 1 }
    code:
      - { when: { opt: O2, target: gfx942 }, function: product_f8, require: v_mfma_f32_16x16x32_fp8 }
      - { when: { opt: O2, target: sm_90 }, function: product_f8, require: "mma.sync*e4m3" }

  - name: wmma
    source: matrix.hip
    matrix: { exclude: { target: "gfx*" } }
    kernel: product_wmma
    launch: { grid: 1, block: 32 }
    args:
      - { name: a, type: f16, len: 512, init: i % 7 - 3 }
      - { name: b, type: f16, len: 512, init: i % 11 - 4 }
      - *result

  - name: pipeline
    source: pipeline.hip
    params: { WAIT: [ForGroup, OnBarrier] }
    kernel: mirror_and_add<Wait::${WAIT}>
    launch: { grid: 1, block: 64 }
    args:
      - { name: in, type: i32, len: 256, init: i * i }
      - { name: out, type: i32, len: 64, expect: "sum(k, 0, 4, (64 * k + 63 - i) * (64 * k + 63 - i))" }

  - &normalise
    name: normalise
    source: normalise.hip
    params: { TYPE: f16 }
    defines: { ELEMENT: _Float16 }
    kernel: normalise
    launch: { grid: 2, block: 128 }
    args:
      - { name: in, type: "${TYPE}", len: 2048, init: i % 4 + i / 1024 }
      - name: out
        type: ${TYPE}
        len: 2048
        expect: "(i % 4 + i / 1024) / sqrt(i < 1024 ? 3.5 : 7.5)"
        tolerance: { ulp: 1 }

  - <<: *normalise
    name: normalise-bfloat
    params: { TYPE: bf16 }
    defines: { ELEMENT: __bf16 }

  - name: services
    source: services.hip
    matrix: { exclude: { device: hip } }  # HIP refuses it on a host without PCIe atomics
    kernel: add_lists
    launch: { grid: 1, block: 8 }
    args: { name: sums, type: i32, len: 8, expect: i * (i + 1) / 2 }
