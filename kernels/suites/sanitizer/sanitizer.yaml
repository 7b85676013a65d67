# Each of sim's checks, on a kernel with a planted fault (FAULT=1) and on its correct look-alike.
name: sanitizer
matrix:
  target: [gfx942, gfx1100, sm_90]
  opt: [O0, O2]
tests:
  - name: read-after-write
    source: races.hip
    kernel: read_after_write
    params: &both { FAULT: [0, 1] }
    defines: &fault { FAULT: FAULT }
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: 127 - i }
    xfail:
      - when: { FAULT: 1 }
        cause: race
        message: "race on `read_after_write::tile`"
        reason: no barrier between the writes and the reads

  - name: write-after-read
    source: races.hip
    kernel: write_after_read
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: 127 - i }
    xfail:
      - when: { FAULT: 1 }
        cause: race
        message: "race on `write_after_read::tile`"
        reason: no barrier before the tile is reused

  - name: within-a-wave
    source: races.hip
    kernel: within_a_wave
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: i ^ 1 }
    xfail:
      - when: { FAULT: 1 }
        cause: race
        message: "race on `within_a_wave::tile`"
        reason: no __syncwarp

  - name: between-workgroups
    source: races.hip
    kernel: between_workgroups
    params: *both
    defines: *fault
    launch: { grid: 2, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: race
        message: "race on `out`"
        reason: the workgroups store different values in the same elements

  - name: counter
    source: races.hip
    kernel: counter
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: total, type: i32, len: 1, init: [0], expect: [128] }
    xfail:
      - when: { FAULT: 1 }
        cause: race
        message: "race on `total`"
        reason: one thread adds without an atomic

  - name: message
    source: races.hip
    kernel: message
    params: *both
    defines: *fault
    launch: { grid: 2, block: 1 }
    args:
      - { name: flag, type: i32, len: 1, init: [0] }
      - { name: mailbox, type: i32, len: 1, init: [0] }
      - { name: out, type: i32, len: 1, expect: [42] }
    xfail:
      - when: { FAULT: 1 }
        cause: race
        message: "race on `mailbox`"
        reason: no fence before the flag

  - name: speculated-read
    source: races.hip
    kernel: speculated_read
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: 1 }
    xfail:
      - when: { FAULT: 1 }
        cause: race
        message: "thread 70"
        reason: the racy value is used

  - name: lds-neighbour
    source: bounds.hip
    kernel: lds_neighbour
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: 127 }
    xfail:
      - when: { FAULT: 1 }
        cause: out-of-bounds
        message: "first` at byte 512"
        reason: one past the first array

  - name: dynamic-lds
    source: bounds.hip
    kernel: dynamic_lds
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128, dynamic_lds: 512 }
    args:
      - { name: out, type: i32, len: 128, expect: 127 - i }
    xfail:
      - when: { FAULT: 1 }
        cause: out-of-bounds
        message: "`tile` at byte 512"
        reason: one past the launch's bytes

  - name: buffer
    source: bounds.hip
    kernel: buffer
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: in, type: i32, len: 128, init: i }
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: out-of-bounds
        message: "`in` at byte 512"
        reason: one past the input

  - name: stack-slot
    source: bounds.hip
    kernel: stack_slot
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: in, type: i32, len: 128, init: i }
      - { name: out, type: i32, len: 128, expect: i * i }
    xfail:
      - when: { FAULT: 1 }
        cause: out-of-bounds
        message: "`squares`"
        reason: one past a local array

  - name: misaligned
    source: bounds.hip
    kernel: misaligned
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: in, type: i32, len: 128, init: i }
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: out-of-bounds
        message: "misaligned"
        reason: an int at an address that is no multiple of 4

  - name: result
    source: undefined.hip
    kernel: result
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: uninitialized
        message: "the result in `out` at byte 0"
        reason: unwritten LDS is copied to the output

  - name: branch
    source: undefined.hip
    kernel: branch
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: uninitialized
        message: "branches on"
        reason: unwritten LDS decides a branch

  - name: address
    source: undefined.hip
    kernel: address
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: uninitialized
        message: "computes an address"
        reason: unwritten LDS is an index

  - name: stack
    source: undefined.hip
    kernel: stack
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: uninitialized
        message: "`numbers`"
        reason: the first element is never set

  - name: unwritten
    source: undefined.hip
    kernel: unwritten
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: uninitialized
        message: "element 127"
        reason: the last thread writes nothing

  - name: bit-field
    source: undefined.hip
    kernel: bit_field
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: uninitialized
        message: "packed`"
        reason: the other field of the word is read

  - name: skipped-barrier
    source: control.hip
    kernel: skipped_barrier
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: in, type: i32, len: 128, init: i }
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: barrier
        message: "skips it"
        reason: part of a wave goes around a barrier

  - name: two-barriers
    source: control.hip
    kernel: two_barriers
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: in, type: i32, len: 128, init: i }
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: barrier
        message: "waits at the barrier"
        reason: a wave is split over two barriers

  - name: trap
    source: control.hip
    kernel: trap
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: in, type: i32, len: 128, init: i }
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: fault
        message: "thread 127 of workgroup 0 traps"
        reason: the last thread traps

  - name: deep-recursion
    source: control.hip
    kernel: deep_recursion
    params: *both
    defines: *fault
    launch: { grid: 1, block: 128 }
    args:
      - { name: in, type: i32, len: 128, init: i }
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: fault
        message: "overflows its stack"
        reason: the recursion never reaches 0

  - name: endless-wait
    source: control.hip
    kernel: endless_wait
    params: *both
    defines: *fault
    timeout: 2
    launch: { grid: 1, block: 128 }
    args:
      - { name: in, type: i32, len: 128, init: i }
      - { name: out, type: i32, len: 128, expect: i }
    xfail:
      - when: { FAULT: 1 }
        cause: timeout
        message: "running at control.hip"
        reason: the awaited value never comes
