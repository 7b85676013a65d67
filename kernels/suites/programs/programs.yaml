# Whole programs, each with its own `main`. They need the target's SDK.
matrix:
  target: [gfx942, sm_90, native]
  lowering: [vendor, full]

tests:
  - name: solver
    program: [solver.hip, solver_kernels.hip, solver_mesh.cpp]
    arguments: 2
    stdout: { file: solver.txt }
    lds:
      - { when: { lowering: vendor }, equals: 512 }
      - { when: { lowering: full }, equals: 256 }

  - name: memory
    program: memory.hip
    matrix: &once { lowering: full }
    stdout: { contains: PASS }

  - name: grid
    program: grid.hip
    matrix: *once
    stdout: { contains: reversed by all, lacks: FAIL }

  - name: streams
    program: streams.hip
    matrix: *once
    params: { ORDER: [ordered, unordered] }
    arguments: ORDER
    stdout: { contains: the sum is 690880 }
    xfail:
      - { when: { ORDER: unordered }, cause: race, message: "`square` (streams.hip:33) in stream 1 writes it", reason: planted }

  - name: faults
    program: faults.hip
    matrix: *once
    params: { FAULT: [none, unset, long-copy, freed, racy, crash, wrong] }
    arguments: FAULT
    xfail:
      - { when: { FAULT: unset }, cause: uninitialized, reason: planted }
      - { when: { FAULT: long-copy }, cause: out-of-bounds, message: "Memcpy (faults.hip:10)", reason: planted }
      - { when: { FAULT: freed }, cause: out-of-bounds, message: "freed at faults.hip:11", reason: planted }
      - { when: { FAULT: racy }, cause: race, reason: planted }
      - { when: { FAULT: crash }, cause: crash, reason: planted }
      - { when: { FAULT: wrong }, cause: mismatch, message: FAIL in line 15, reason: planted }
