# Needs no GPU: kernels run on the CPU devices.
name: pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: Swatinem/rust-cache@v2
      - name: Test and lint
        run: .ci/run
      - name: Run the suites
        run: |
          mkdir out
          scripts/wavecheck --suite lds --suite addrspace --artifacts out/failed \
            --json out/results.json --junit out/junit.xml --html out/report.html --markdown out/summary.md
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('out/summary.md') != '' }}
        run: cat out/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: out
          if-no-files-found: ignore
