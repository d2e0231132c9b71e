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

env:
  # The cases, and the plug-in with your kernel.
  CONFIG: gate
  PLUGIN: kernels/mine.py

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

      - name: Install fp8bench
        # The runner's python3 must have what the plug-in imports, such as PyTorch and Triton.
        env:
          WHEEL: ${{ vars.FP8BENCH_WHEEL }}
        run: |
          python3 -m venv --system-site-packages "$RUNNER_TEMP/fp8bench"
          "$RUNNER_TEMP/fp8bench/bin/pip" install "$WHEEL"
          echo "$RUNNER_TEMP/fp8bench/bin" >> "$GITHUB_PATH"

      - name: Record the baseline
        if: github.event_name == 'push'
        run: |
          mkdir -p baseline
          for run in 1 2 3; do
            fp8bench run "$CONFIG" --plugin "$PLUGIN" --label "commit=$GITHUB_SHA" \
              --strict --allow-declined -o "baseline/run-$run.json"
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

      - name: Hold the change against its base
        if: github.event_name == 'pull_request'
        env:
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: |
          fp8bench run "$CONFIG" --plugin "$PLUGIN" --label "commit=$COMMIT" \
            --baseline baseline/run-1.json --baseline baseline/run-2.json --baseline baseline/run-3.json \
            -o gate.json -o gate.md -o gate.xml -o gate.html

      - name: Hold the change against the anchor
        if: ${{ !cancelled() && hashFiles('gate.json') != '' }}
        run: fp8bench compare fp8-anchor/*.json gate.json -o gate.anchor.md

      - name: Join the verdicts
        # Each file may be as long as a whole comment.
        if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        run: |
          {
            printf '<!-- fp8bench -->\n# Against the base\n\n'
            head -n 40 gate.md
            printf '\n# Against the anchor\n\n'
            head -n 40 gate.anchor.md || echo 'There is no comparison. See the log of the job.'
            printf '\nLong tables are cut. The artifact fp8-gate has them whole.\n'
          } > gate.comment.md

      - name: Write the job's summary
        if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        run: cat gate.comment.md >> "$GITHUB_STEP_SUMMARY"

      - name: Comment on the pull request
        # A fork's token is read-only.
        if: >-
          !cancelled() && hashFiles('gate.md') != '' &&
          github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          issues=repos/$GITHUB_REPOSITORY/issues
          ours='.user.login == "github-actions[bot]" and (.body | startswith("<!-- fp8bench -->"))'
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq ".[] | select($ours) | .id" | tail -n 1)
          if [[ -n $id ]]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@gate.comment.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@gate.comment.md
          fi

      - name: Keep the reports
        if: ${{ !cancelled() && hashFiles('gate.json') != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: fp8-gate
          path: gate.*
