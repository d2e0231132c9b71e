# Copy to .github/workflows/. docs/ci.md explains each step.
name: FP8 gate

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  pull-requests: write

jobs:
  gate:
    # A fork's code does not get to run on your machine.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    # Add the label of your GPU runners. They need the same GPU model, and one job on a GPU at a time.
    runs-on: [self-hosted, linux]
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4

      - name: Build
        run: |
          cmake -B build -DFP8BENCH_TESTS=OFF
          cmake --build build --parallel "$(nproc)"

      - name: Record the baseline
        if: github.event_name == 'push'
        run: |
          mkdir -p baseline
          for run in 1 2 3; do
            build/fp8bench run configs/gate.json --strict -o "baseline/run-$run.json"
          done

      - name: Save the baseline
        if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: baseline
          key: fp8-baseline-${{ github.sha }}

      - name: Fetch the baseline
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v4
        with:
          path: baseline
          key: fp8-baseline-${{ github.event.pull_request.base.sha }}
          restore-keys: fp8-baseline-
          fail-on-cache-miss: true

      - name: Run the gate
        if: github.event_name == 'pull_request'
        run: |
          build/fp8bench run configs/gate.json \
            --baseline baseline/run-1.json --baseline baseline/run-2.json --baseline baseline/run-3.json \
            -o gate.json -o gate.md -o gate.xml -o gate.html

      - name: Comment on the pull request
        if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cat gate.md >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$NUMBER" --body-file gate.md

      - name: Keep the reports
        if: ${{ !cancelled() && hashFiles('gate.json') != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: fp8-gate
          path: gate.*
