# How little LDS a kernel can take. Each `max` is the least that is safe; each `equals` marks
# variables that must not share. Beside each is what stock LLVM 22 allocates on gfx942.
name: footprint
matrix:
  target: [gfx942, gfx1100, sm_90]
  lowering: [vendor, lds-packed, full]
  opt: [O0, O2]
tests:
  - name: stages-called
    source: stages_called.hip
    kernel: stages_called
    launch: { grid: 3, block: 128 }
    args:
      - { name: in, type: i32, len: 384, init: "i * 37 % 101" }
      - { name: out, type: i32, len: 384, expect: { file: expected/stages_called.npy } }
    lds:
      - { when: { lowering: [lds-packed, full] }, max: 11264 }  # stock: 45056
  - name: matmul-epilogue
    source: matmul_epilogue.hip
    kernel: matmul_epilogue
    launch: { grid: 3, block: 256 }
    args:
      - { name: in, type: i32, len: 768, init: "i * 37 % 101" }
      - { name: out, type: i32, len: 768, expect: { file: expected/matmul_epilogue.npy } }
    lds:
      - { when: { lowering: [lds-packed, full] }, max: 2048 }  # stock: 4096
  - name: block-primitives
    source: block_primitives.hip
    kernel: block_primitives
    launch: { grid: 3, block: 128 }
    args:
      - { name: in, type: i32, len: 384, init: "i * 37 % 101" }
      - { name: out, type: i32, len: 384, expect: { file: expected/block_primitives.npy } }
    lds:
      - { when: { lowering: [lds-packed, full] }, max: 512 }  # stock: 1536
  - name: one-of-three
    source: one_of_three.hip
    kernel: one_of_three
    launch: { grid: 3, block: 64 }
    args:
      - { name: in, type: i32, len: 192, init: "i * 37 % 101" }
      - { name: out, type: i32, len: 192, expect: { file: expected/one_of_three.npy } }
    lds:
      - { when: { lowering: [lds-packed, full] }, max: 10496 }  # stock: 27904
  - name: dispatch-light
    source: dispatch_tables.hip
    kernel: dispatch_light
    launch: { grid: 3, block: 64 }
    args:
      - { name: in, type: i32, len: 192, init: "i * 37 % 101" }
      - { name: out, type: i32, len: 192, expect: { file: expected/dispatch_light.npy } }
    lds:
      - { when: { lowering: [lds-packed, full] }, max: 2048 }  # stock: 27648
  - name: dispatch-heavy
    source: dispatch_tables.hip
    kernel: dispatch_heavy
    launch: { grid: 3, block: 64 }
    args:
      - { name: in, type: i32, len: 192, init: "i * 37 % 101" }
      - { name: out, type: i32, len: 192, expect: { file: expected/dispatch_heavy.npy } }
    lds:
      - { when: { lowering: [lds-packed, full] }, max: 16384 }  # stock: 27648
  - name: state-between-calls
    source: state_between_calls.hip
    kernel: state_between_calls
    launch: { grid: 3, block: 64 }
    args:
      - { name: in, type: i32, len: 192, init: "i * 37 % 101" }
      - { name: out, type: i32, len: 192, expect: { file: expected/state_between_calls.npy } }
    lds:
      - { when: { lowering: [lds-packed, full] }, equals: 512 }  # stock: 512
  - name: no-barrier-between
    source: no_barrier_between.hip
    kernel: no_barrier_between
    launch: { grid: 3, block: 256 }
    args:
      - { name: in, type: i32, len: 768, init: "i * 37 % 101" }
      - { name: out, type: i32, len: 768, expect: { file: expected/no_barrier_between.npy } }
    lds:
      - { when: { lowering: [lds-packed, full] }, equals: 2048 }  # stock: 2048
  - name: mixed-pointers
    source: mixed_pointers.hip
    kernel: mixed_pointers
    launch: { grid: 3, block: 256 }
    args:
      - { name: in, type: i32, len: 768, init: "i * 37 % 101" }
      - { name: out, type: i32, len: 768, expect: { file: expected/mixed_pointers.npy } }
    lds:
      - { when: { lowering: [lds-packed, full] }, equals: 4096 }  # stock: 4096
    code:
      - { when: { lowering: full, target: "gfx*" }, function: gather, require: [ds_, global_load], forbid: flat_ }
      - { when: { lowering: full, target: "sm_*" }, function: gather, require: [ld.shared, ld.global] }
      - { when: { lowering: full, target: "sm_*", opt: O2 }, function: gather, forbid: [ld.b, ld.u, ld.s32, ld.v] }

  # Each of these kernels would give wrong numbers if its two arrays shared bytes.
  - name: must-not-share
    source: must_not_share.hip
    kernel: ${KERNEL}
    params:
      KERNEL:
        - back_edge
        - carried_between_rounds
        - divergent_arms
        - choice_in_a_loop
        - choice_from_memory
        - conditional_barrier
        - barrier_in_callee
        - stored_address
        - copied_across
        - wave_barrier_only
    launch: { grid: 2, block: 128 }
    args:
      - { name: in, type: i32, len: 256, init: "i * 37 % 101" }
      - { name: out, type: i32, len: 256, expect: reference }
    lds:
      - { when: { lowering: [vendor, lds-packed, full] }, equals: 1024 }

  # And these are their nearest neighbours that may share.
  - name: may-share
    source: may_share.hip
    kernel: ${KERNEL}
    params:
      KERNEL: [lent_to_one_helper, restrict_parameters, one_order, other_order, chosen_by_argument]
    launch: { grid: 2, block: 128 }
    args:
      - { name: in, type: i32, len: 256, init: "i * 37 % 101" }
      - { name: out, type: i32, len: 256, expect: reference }
      - { name: mode, type: i32, value: 1 }
    lds:
      - { when: { lowering: [lds-packed, full] }, equals: 512 }  # stock: 1024
