# Generic pointers that infer-args and mark-global can and cannot give an address space. Each test
# checks the numbers, and that the function's generic accesses have gone or stayed.
name: addrspace
matrix:
  target: [gfx942, gfx1100, sm_90, native]
  lowering: [vendor, infer-args, infer-args+optimize, lds-args+infer-args, full]
  opt: [O0, O2]
tests:
  - name: chain
    source: calls.hip
    kernel: chain
    launch: &wave { grid: 1, block: 64 }
    args: { name: out, type: i32, len: 64, init: i, expect: i + 11 }
    code:
      - &amd-global
        when: { target: "gfx*", lowering: ["*infer-args*", full] }
        function: inner
        require: global_store
        forbid: flat_
      - &nvidia-global
        when: { target: "sm_*", lowering: ["*infer-args*", full] }
        function: inner
        require: [ld.global, st.global]  # the function's only two accesses, apart from its stack
      # At O0 even the stack is reached through generic pointers, so only O2 can show one that stays.
      - &amd-flat
        when: { target: "gfx*", opt: O2, lowering: [vendor, "*infer-args*", mark-global] }
        function: exported
        require: flat_store
      - &nvidia-flat
        when: { target: "sm_*", opt: O2, toolchain: default, lowering: [vendor, "*infer-args*", mark-global] }
        function: exported
        require: st.b32

  - name: callers-agree
    source: calls.hip
    buffers:
      out: { type: i32, len: 192, init: 1, expect: "i < 64 ? 1 : i < 128 ? 3 : 4" }
    steps:
      - { kernel: agree_once, launch: *wave, args: out }
      - { kernel: agree_twice, launch: *wave, args: out }
    code: [{ <<: *amd-global, function: agreed }, { <<: *nvidia-global, function: agreed }]

  - name: callers-disagree
    source: calls.hip
    buffers:
      out: { type: i32, len: 64, init: i, expect: i + 4 }
    steps:
      - { kernel: dispute_global, launch: *wave, args: out }
      - { kernel: dispute_lds, launch: *wave, args: out }
    code:
      - { <<: *amd-flat, function: disputed }
      - { <<: *nvidia-flat, function: disputed }
      - { when: { target: "gfx*", lowering: full }, function: disputed, require: [global_store, ds_], forbid: flat_ }
      - { when: { target: "sm_*", lowering: full }, function: disputed, require: [st.global, st.shared] }

  - name: unknown-pointer
    source: calls.hip
    kernel: unknown_pointer
    launch: *wave
    args: { name: out, type: i32, len: 64, init: i, expect: i + 3 + 103 }
    code:
      - { <<: *amd-flat, function: half_known }
      - { <<: *nvidia-flat, function: half_known }
      - { <<: *amd-global, function: one_of_two, require: [global_store, flat_load], forbid: flat_store }
      - { <<: *nvidia-global, function: one_of_two, require: [st.global, ld.b32], forbid: st.b32 }

  - name: two-spaces
    source: calls.hip
    kernel: two_spaces
    launch: *wave
    args: { name: out, type: i32, len: 64, init: 100, expect: 163 - i }
    code:
      - { <<: *amd-global, function: two_of_two, require: [global_store, ds_] }
      - { <<: *nvidia-global, function: two_of_two, require: [st.global, ld.shared] }

  - name: address-taken
    source: calls.hip
    kernel: escape
    launch: *wave
    args: { name: out, type: i32, len: 64, init: i, expect: i + 4 + 24 }
    code: [{ <<: *amd-flat, function: escaped }, { <<: *nvidia-flat, function: escaped }]

  - name: cast-pointer
    source: calls.hip
    kernel: pun
    launch: *wave
    args: { name: out, type: i32, len: 64, init: i, expect: i + 5 }
    code: [{ <<: *amd-global, function: punned }, { <<: *nvidia-global, function: punned }]

  - name: constant-pointers
    source: calls.hip
    kernel: constants
    launch: *wave
    globals:
      first: { type: i32, len: 1, expect: 64 }
      others: { type: i32, len: 2, init: [5, 6], expect: [5, 70] }
    code:
      - { <<: *amd-global, function: given_constants, require: global_atomic }
      - { <<: *nvidia-global, function: given_constants, require: "atom*.global" }

  - name: loops-and-recursion
    source: calls.hip
    kernel: cycles
    launch: *wave
    args: { name: out, type: i32, len: 64, expect: "i % 2 ? 4 ^ 4 * 3 : 3" }
    code:
      - &amd-lds { <<: *amd-global, function: walk, require: ds_ }
      - &nvidia-lds { <<: *nvidia-global, function: walk, require: ld.shared, forbid: [ld.global] }

  - name: null-beside-offset-zero
    source: calls.hip
    kernel: maybe_null
    launch: *wave
    args: { name: out, type: i32, len: 64, init: i, expect: "i % 2 ? -1 : 63" }
    code: [{ <<: *amd-lds, function: unless_null }, { <<: *nvidia-lds, function: unless_null }]

  - name: alias
    source: symbols.ll
    kernel: through_alias
    matrix: &amd-ir { target: [gfx942, gfx1100], lowering: [vendor, infer-args] }
    launch: *wave
    args: { name: out, type: i32, len: 64, init: i, expect: i + 12 }
    code: { <<: *amd-flat, function: aliased }

  - name: another-function-type
    source: symbols.ll
    kernel: with_another_type
    matrix: *amd-ir
    launch: *wave
    args: { name: out, type: f32, len: 64, expect: 1 }
    code: { <<: *amd-flat, function: retyped }

  - name: pointer-field
    source: arguments.hip
    kernel: pointer_field
    matrix: &marked { lowering: [vendor, mark-global, mark-global+infer-args, mark-global+infer-args+optimize, full] }
    launch: *wave
    args:
      - { name: data, type: i32, len: 64, init: i, expect: i + 7 }
      - { name: bias, type: i32, value: 7 }
    code: [{ <<: *amd-global, function: add_to_field }, { <<: *nvidia-global, function: add_to_field }]

  - name: nested-fields
    source: arguments.hip
    kernel: nested_fields
    matrix: *marked
    launch: *wave
    args:
      - { name: tag, type: i8, value: 3 }
      - { name: to, type: i32, len: 64, init: i, expect: 3 * i + 3 + 40 }
      - { type: i32, value: 0 }
      - { name: from, type: i32, len: 64, init: 2 * i }
      - { type: i32, value: 40 }
    code: [{ <<: *amd-global, function: add_nested }, { <<: *nvidia-global, function: add_nested }]

  - name: integer-field
    source: arguments.hip
    kernel: integer_field
    matrix: *marked
    launch: *wave
    args:
      - { name: bias, type: i32, value: 8 }
      - { name: address, type: i32, len: 64, init: i, expect: i + 8 }
    code:
      - { <<: *amd-global, function: add_to_integer_field }
      - { <<: *nvidia-global, function: add_to_integer_field }

  - name: integer-argument
    source: arguments.hip
    kernel: integer_argument
    matrix: *marked
    launch: *wave
    args: { name: address, type: i32, len: 64, init: i, expect: i + 9 }
    code: [{ <<: *amd-global, function: add_to_integer }, { <<: *nvidia-global, function: add_to_integer }]

  - name: integer-with-other-uses
    source: arguments.hip
    kernel: integer_with_other_uses
    matrix: *marked
    launch: *wave
    args: { name: address, type: i32, len: 64, init: i, expect: i + 1 }
    code: [{ <<: *amd-flat, function: add_to_number }, { <<: *nvidia-flat, function: add_to_number }]

  - name: assigned-field
    source: arguments.hip
    kernel: assigned_field
    matrix: { lowering: [mark-global+infer-args, full], opt: O0 }
    launch: *wave
    args:
      - { name: data, type: i32, len: 64, init: i }
      - { name: bias, type: i32, value: 100 }
      - { name: out, type: i32, len: 64, expect: 163 - i }

  - name: overwritten-field
    source: arguments.hip
    kernel: overwritten_field
    matrix: { lowering: [mark-global, mark-global+infer-args, mark-global+infer-args+optimize, full] }
    launch: *wave
    args:
      - { name: data, type: i32, len: 64, init: i }
      - { name: bias, type: i32, value: 100 }
      - { name: out, type: i32, len: 64, expect: 163 - i }
    code:
      - { when: { target: "gfx*" }, function: read_overwritten, forbid: global_load }
      - { when: { target: "sm_*", toolchain: default }, function: read_overwritten, forbid: ld.global }
      - { when: { target: "sm_*", toolchain: default }, function: overwritten_field, forbid: ld.global.b64 }

  - name: biased-pointer
    source: biased_pointer.hip
    flags: [-fwrapv-pointer]
    matrix: { toolchain: default } # only clang has that flag
    kernel: k
    launch: *wave
    args:
      - { name: out, type: i32, len: 64, expect: i + 1 }
      - { name: first, type: i32, value: 100 }
