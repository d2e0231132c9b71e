# Copy to .github/workflows/. docs/ci.md explains each step.
#
# A pull request runs its own copy of this file, so nothing written here can keep a fork's code off your runners.
# Under Settings > Actions > General, require approval for all external contributors before you add a runner.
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
    # This job has no `if`: GitHub counts a skipped job as a pass.
    # Add the label of your GPU runners. They need the same GPU model, and one job on a GPU at a time.
    runs-on: [self-hosted, linux]
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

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

      - name: Write the job's summary
        if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        run: cat gate.md >> "$GITHUB_STEP_SUMMARY"

      - name: Comment on the pull request
        # A fork's token is read-only.
        if: >-
          !cancelled() && hashFiles('gate.md') != '' &&
          github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file gate.md

      - name: Keep the reports
        if: ${{ !cancelled() && hashFiles('gate.json') != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: fp8-gate
          path: gate.*
