# Needs self-hosted runners with the labels amd-gpu and nvidia-gpu. docs/ci.md says how to adapt it.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

jobs:
  hardware:
    strategy:
      fail-fast: false
      matrix:
        device: [hip, cuda]
        shard: [1/2, 2/2]
        include:
          - { device: hip, runner: amd-gpu }
          - { device: cuda, runner: nvidia-gpu }
    runs-on: [self-hosted, linux, "${{ matrix.runner }}"]
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
      # The device is named, so a runner that has lost its GPU fails and does not fall back to the CPU.
      - name: Run the suites
        env:
          DEVICE: ${{ matrix.device }}
          SHARD: ${{ matrix.shard }}
        run: |
          mkdir out
          scripts/wavecheck --suite lds --suite addrspace --suite field --suite footprint --suite modern --suite perf \
            --target native --device "$DEVICE" --shard "$SHARD" --repeat 3 --bench \
            --artifacts out/failed --json "out/$DEVICE-${SHARD%/*}.json"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ strategy.job-index }}
          path: out
          overwrite: true

  fuzz:
    strategy:
      fail-fast: false
      matrix:
        shard: [1/2, 2/2]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: Swatinem/rust-cache@v2
      - name: Try new random programs
        env:
          SHARD: ${{ matrix.shard }}
        run: scripts/wavecheck fuzz --seed "$GITHUB_RUN_NUMBER" --time 1200 --shard "$SHARD"
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: fuzz-failures-${{ strategy.job-index }}
          path: fuzz-failures
          overwrite: true

  report:
    needs: hardware
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: Swatinem/rust-cache@v2
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: out
          merge-multiple: true
      - uses: actions/cache/restore@v5
        with:
          path: nights
          key: nights-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nights-
      - name: Merge the shards, and compare with the night before
        run: scripts/nightly-report out nights
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('out/report/summary.md') != '' }}
        run: cat out/report/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: nights
          key: nights-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: out
          overwrite: true
