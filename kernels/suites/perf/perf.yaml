# Kernels to time with --bench, at sizes that fill a large GPU many times over.
name: perf
matrix:
  target: [native]
  lowering: [vendor, lds-args, lds-packed, full]
tests:
  - name: stages
    source: stages.hip
    kernel: stages
    params: { N: 2097152 }
    defines: { HOPS: 4 }
    launch: { grid: N / 64, block: 64 }
    args:
      - &next { name: next, type: u32, len: N, init: (i + 4096) % N }
      - { name: out, type: u32, len: N, expect: (i + 16 * 4096) % N }
    lds: { when: { lowering: [lds-packed, full] }, equals: 4 * 64 * 44 }

  - name: choice
    source: choice.hip
    kernel: choice
    params: { N: 2097152 }
    defines: { HOPS: 16 }
    launch: { grid: N / 64, block: 64 }
    args:
      - *next
      - { name: out, type: u32, len: N, expect: ((i ^ 1) + 16 * 4096) % N }
    lds: { when: { lowering: [lds-packed, full] }, equals: 4 * 64 * 61 }

  - name: gather
    source: gather.hip
    kernel: gather
    params: { N: 1048576 }
    defines: { HOPS: 64 }
    launch: { grid: N / 256, block: 256 }
    args:
      - { name: next, type: u32, len: 1024, init: (i + 33) % 1024 }
      - { name: out, type: u32, len: N, expect: (i + 64 * 33) % 1024 }
    lds: { equals: 4096 }

  - name: reduce
    source: reduce.hip
    kernel: reduce
    params: { N: 4194304 }
    launch: { grid: N / 256, block: 256 }
    args:
      - { name: in, type: u32, len: N, init: i % 1024 }
      - { name: out, type: u32, len: N / 256, expect: i % 4 * 65536 + 255 * 128 }
    lds: { equals: 1024 }
