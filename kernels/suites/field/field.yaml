# Small kernels modelled on faults reported against LDS lowering and address-space inference.
# The `xfail` entries come from what LLVM 22.1.8 prints or emits, and from each strategy's nature.
name: field
matrix:
  target: [gfx942, gfx1100]
  lowering: [vendor, lds-args, lds-module, lds-pointer, lds-args+infer-args, full]
  opt: [O0, O2]
tests:
  - name: alias-of-lds
    source: alias_of_lds.ll
    kernel: k_alias
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "3 * (63 - i)" }
    lds:
      - { when: { lowering: full }, max: 512 }
    xfail:
      - { when: { lowering: vendor, device: [emu, hip] }, reason: "LLVM 22 misses the alias and compiles the function to a trap" }
  - name: budget-disjoint-callees-east
    source: budget_disjoint_callees.ll
    kernel: k_east
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "163 - i" }
    lds:
      - { when: { lowering: full }, max: 40960 }
      - { when: { lowering: [lds-args, lds-pointer] }, max: 40960 + 64 }
    xfail:
      - { when: { lowering: lds-module, target: &64-kib ["gfx90?", gfx942, "gfx1*"] }, cause: compile, reason: "one struct holds both arrays" }
  - name: budget-disjoint-callees-west
    source: budget_disjoint_callees.ll
    kernel: k_west
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "263 - i" }
    lds:
      - { when: { lowering: full }, max: 40960 }
      - { when: { lowering: [lds-args, lds-pointer] }, max: 40960 + 64 }
    xfail:
      - { when: { lowering: lds-module, target: *64-kib }, cause: compile, reason: "one struct holds both arrays" }
  - name: budget-disjoint-callees-plain
    source: budget_disjoint_callees.ll
    kernel: k_plain
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "i" }
    lds:
      - { max: 0 }
    xfail:
      - { when: { lowering: lds-module, target: *64-kib }, cause: compile, reason: "one struct holds both arrays" }
  - name: budget-exact-fit
    source: budget_exact_fit.ll
    kernel: k_full
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "(63 - i) + 256 * (127 - i)" }
    lds:
      - { when: { lowering: full }, max: 65536 }
    xfail:
      - { when: { lowering: vendor, target: *64-kib }, cause: compile, reason: "LLVM 22 raises the alignments past the limit" }
      - { when: { lowering: lds-pointer, target: *64-kib }, cause: compile, reason: "no room is left for the slots" }
  - name: budget-indirect-by-type-one
    source: budget_indirect_by_type.ll
    kernel: k_one
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "73 - i" }
    lds:
      - { when: { lowering: full }, max: 40960 }
      - { when: { lowering: [lds-args, lds-pointer] }, max: 40960 + 64 }
    xfail:
      - { when: { lowering: vendor, target: *64-kib }, cause: compile, reason: "LLVM 22 charges both arrays to both kernels" }
      - { when: { lowering: lds-module, target: *64-kib }, cause: compile, reason: "one struct holds both arrays" }
  - name: budget-indirect-by-type-two
    source: budget_indirect_by_type.ll
    kernel: k_two
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "83 - i" }
    lds:
      - { when: { lowering: full }, max: 40960 }
      - { when: { lowering: [lds-args, lds-pointer] }, max: 40960 + 64 }
    xfail:
      - { when: { lowering: vendor, target: *64-kib }, cause: compile, reason: "LLVM 22 charges both arrays to both kernels" }
      - { when: { lowering: lds-module, target: *64-kib }, cause: compile, reason: "one struct holds both arrays" }
  - name: dynamic-lds-two-views-small
    source: dynamic_lds_two_views.ll
    kernel: k_small
    launch: { grid: 1, block: 64, dynamic_lds: 256 }
    args:
      - { name: out, type: i32, len: 64, expect: "72 - i" }
    lds:
      - { when: { lowering: full }, max: 128 }
  - name: dynamic-lds-two-views-large
    source: dynamic_lds_two_views.ll
    kernel: k_large
    launch: { grid: 1, block: 64, dynamic_lds: 256 }
    args:
      - { name: out, type: i32, len: 64, expect: "72 - i" }
    lds:
      - { when: { lowering: full }, max: 256 }
  - name: half-lowered-module-old
    source: half_lowered_module.ll
    kernel: k_old
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "64 - i" }
    xfail:
      - { when: { lowering: vendor }, cause: crash, reason: "LLVM 22 aborts on a mix of placed and unplaced variables" }
      - { when: { lowering: ["lds-*", full] }, cause: compile, message: pinned, reason: "only some variables are placed" }
  - name: half-lowered-module-new
    source: half_lowered_module.ll
    kernel: k_new
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "65 - i" }
    xfail:
      - { when: { lowering: vendor }, cause: crash, reason: "LLVM 22 aborts on a mix of placed and unplaced variables" }
      - { when: { lowering: ["lds-*", full] }, cause: compile, message: pinned, reason: "only some variables are placed" }
  - name: infer-args-must-stay-flat
    source: infer_args_must_stay_flat.ll
    kernel: k_escape
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "7 * i + 11" }
    lds:
      - { when: { lowering: full }, max: 256 }
  - name: init-holds-lds-address
    source: init_holds_lds_address.ll
    kernel: k_table
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "(63 - i) + 1000 * (i % 2)" }
    xfail:
      - { cause: compile, reason: "an LDS address is no link-time constant" }
  - name: init-zeroed-lds
    source: init_zeroed_lds.ll
    kernel: k_count
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "64" }
    xfail:
      - { cause: compile, message: tally, reason: "LDS cannot have an initialiser" }
  - name: mutual-recursion
    source: mutual_recursion.ll
    kernel: k_recurse
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "(i % 4 + 1) / 2 + 100 * (i % 4 / 2)" }
    lds:
      - { when: { lowering: full }, max: 512 }
  - name: null-versus-offset-zero
    source: null_versus_offset_zero.ll
    kernel: k_null
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: [77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3, 77, 3] }
    lds:
      - { when: { lowering: full }, max: 16 }
  - name: nv-byval-traps-rebind
    source: nv_byval_traps.ll
    kernel: k_rebind
    matrix: { target: [sm_90], lowering: [vendor, mark-global+infer-args, full] }
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "6 * i" }
    lds:
      - { when: { lowering: full }, max: 256 }
    xfail:
      - { when: { lowering: vendor, opt: O2, device: [ptx, cuda] }, reason: "LLVM 22 marks the overwritten field global" }
  - name: nv-byval-traps-copy
    source: nv_byval_traps.ll
    kernel: k_copy
    matrix: { target: [sm_90], lowering: [vendor, mark-global+infer-args, full] }
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "2 * i + 50" }
    lds:
      - { when: { lowering: full }, max: 256 }
  - name: nv-infer-phi-of-null
    source: nv_infer_phi_of_null.ll
    kernel: k_maybe
    matrix: { target: [sm_90], lowering: [vendor, full] }
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: [1, 9, 1, 27, 1, 45, 1, 63, 1, 81, 1, 99, 1, 117, 1, 135, 1, 153, 1, 171, 1, 189, 1, 207, 1, 225, 1, 243, 1, 261, 1, 279, 1, 297, 1, 315, 1, 333, 1, 351, 1, 369, 1, 387, 1, 405, 1, 423, 1, 441, 1, 459, 1, 477, 1, 495, 1, 513, 1, 531, 1, 549, 1, 567] }
    lds:
      - { when: { lowering: full }, max: 256 }
    xfail:
      - { when: { lowering: vendor, opt: O2 }, cause: crash, reason: "LLVM 22 segfaults: https://github.com/llvm/llvm-project/issues/171890" }
  - name: nv-mask-of-constant
    source: nv_mask_of_constant.hip
    kernel: mask_of_constant
    matrix: { target: [sm_90], lowering: vendor, toolchain: default } # a built-in of clang
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: 63 - i }
    xfail:
      - { when: { target: "sm_*", opt: [O1, O2, O3] }, cause: crash, reason: "LLVM 22 segfaults after infer-address-spaces" }
  - name: optnone-with-debug-info
    source: optnone_with_debug_info.ll
    kernel: k_debug
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "5 * i" }
    lds:
      - { when: { lowering: full }, max: 256 }
  - name: select-of-stack-addresses
    source: select_of_stack_addresses.ll
    kernel: k_choose
    matrix: { lowering: [vendor, full] }
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: i }
    xfail:
      - { when: { opt: O2, device: [emu, hip] }, cause: mismatch, reason: "LLVM 22 overwrites SCC: https://github.com/llvm/llvm-project/pull/193498" }
  - name: used-lists-and-dead-code
    source: used_lists_and_dead_code.ll
    kernel: k_live
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: "64 - i" }
    lds:
      - { when: { lowering: full }, max: 256 }
  - name: byte-swap
    source: byte_swap.hip
    kernel: byte_swap
    matrix: { lowering: vendor, toolchain: default } # a built-in of clang
    launch: { grid: 1, block: 1 }
    args:
      - { name: value, type: u8, len: 8, init: i, expect: 7 - i }
    xfail:
      - { when: { target: "gfx11*", opt: O0, device: [emu, hip] }, cause: mismatch, reason: "LLVM 22 loses half of each word" }
  - name: switch-fallthrough
    source: switch_fallthrough.hip
    kernel: switch_fallthrough
    matrix: { lowering: vendor }
    launch: { grid: 1, block: 1 }
    args:
      - { name: out, type: u64, len: 3, init: 0, expect: [9, 11, 13] }
      - { name: n, type: u32, value: 1 }
      - { name: x, type: u64, value: 10 }
      - { name: y, type: u64, value: 11 }
      - { name: z, type: u64, value: 13 }
    xfail:
      - { when: { opt: O2, device: [emu, hip] }, cause: mismatch, reason: "LLVM 22 falls through with the old pointer" }
  - name: load-sunk-past-barrier
    source: load_sunk_past_barrier.hip
    kernel: ${KERNEL}
    matrix:
      lowering: [vendor, lds-packed, full]
      # On a GPU, the timing of the waves decides whether this one fails.
      exclude: { lowering: vendor, opt: O2, KERNEL: one_array, device: hip }
    params: { KERNEL: [one_array, two_arrays] }
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: 1000 + i }
      - { name: is_wanted, type: i32, value: 1 }
    lds:
      - { when: { lowering: [lds-packed, full] }, max: 512 }
    xfail:
      - { when: { lowering: vendor, opt: O2, KERNEL: one_array, device: emu }, cause: race, reason: "LLVM 22 sinks the load: https://github.com/llvm/llvm-project/issues/181708" }
  - name: loop-carried-wait
    source: loop_carried_wait.hip
    kernel: rotate
    matrix:
      lowering: [vendor, full]
      # On a GPU, the timing of the store decides whether this one fails.
      exclude: { lowering: vendor, opt: O2, device: hip }
    launch: { grid: 1, block: 256 }
    args:
      - { name: in, type: i32, len: 256, init: 10 * i }
      - { name: out, type: i32, len: 256, expect: "10 * ((i + 5 * 64) % 256) + 5" }
      - { name: rounds, type: i32, value: 5 }
    xfail:
      - { when: { lowering: vendor, opt: [O1, O2, O3], target: [gfx90a, gfx942, gfx950, "gfx1*"], device: emu }, cause: race, message: still in flight, reason: "LLVM 22 drops the wait before the barrier: https://github.com/llvm/llvm-project/pull/220357" }
  - name: separate-storage
    source: separate_storage.hip
    kernel: separate_storage
    matrix: { lowering: [vendor, full], opt: O3, toolchain: default } # a built-in of clang
    launch: { grid: 1, block: 64 }
    args:
      - { name: out, type: i32, len: 64, expect: 263 - i }
      - { name: i, type: i32, value: 1 }
      - { name: j, type: i32, value: 1 }
    xfail:
      - { when: { lowering: vendor, target: "gfx*", opt: O3, device: [emu, hip] }, cause: mismatch, reason: "LLVM 22 keeps the hint once the variables are one" }
  - name: lost-kernel-id
    source: lost_kernel_id.hip
    kernel: lost_kernel_id
    matrix: { lowering: [vendor, full], opt: O2, exclude: [{ target: "sm_*" }, { device: sim }] }
    launch: { grid: 1, block: 64, dynamic_lds: 256 }
    args:
      - { name: out, type: i32, len: 64, expect: 63 - i }
    xfail:
      - when: { lowering: vendor, opt: [O1, O2, O3], llvm: 22 }
        cause: mismatch
        reason: LLVM's LDS lowering leaves `amdgpu-no-lds-kernel-id` on what an indirect callee calls
  - name: nv-half-ldexp
    source: nv_half_ldexp.ll
    kernel: half_ldexp
    matrix: { target: [sm_90], lowering: vendor }
    launch: { grid: 1, block: 1 }
    args:
      - { name: out, type: f16, len: 1, expect: 0 }
      - { name: scale, type: i32, value: -100 }
    xfail:
      - { when: { target: "sm_*", device: [ptx, cuda] }, cause: mismatch, reason: "LLVM 22 clamps the scale too early for half" }
  - name: call-after-trap
    source: call_after_trap.ll
    kernel: k_checked
    matrix: { lowering: vendor }
    launch: { grid: 1, block: 1 }
    args:
      - { name: out, type: i32, len: 1, expect: 7 }
      - { name: is_bad, type: i32, value: 0 }
    xfail:
      - { when: { target: "gfx110?" }, cause: crash, message: Unsupported instruction, reason: "LLVM 22 leaves the call unfinished" }
  - name: recursive-result
    source: recursive_result.hip
    kernel: recursive_result
    matrix: { lowering: vendor }
    launch: { grid: 1, block: 1 }
    args:
      - { name: out, type: u32, len: 1, expect: 13 }
      - { name: start, type: u32, value: 10 }
      - { name: steps, type: u32, value: 2 }
    xfail:
      - { when: { target: "gfx*", opt: [O1, O2, O3] }, cause: mismatch, reason: "LLVM 22 confuses two activations of a recursive function" }
