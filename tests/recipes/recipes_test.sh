#!/bin/bash
# Tries the examples for `git bisect run` and github-action-benchmark. Usage: recipes_test.sh PROGRAM
set -euo pipefail
program=$1
hash git jq || exit 77
root=$(realpath "$(dirname "$0")/../..")
good=$root/results/h100/gate/run-1.json
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed on line $LINENO" >&2' ERR
cd "$scratch"

# Each commit holds the report that a run of it would write. The search tries an incomplete one first.
export GIT_CONFIG_GLOBAL=/dev/null
git init --quiet
for change in . . . '.complete = false' '.complete = false' . '.results[0].time_us |= {median: (.median * 1.1)}' same same; do
  [[ $change == same ]] || jq "$change" "$good" >report.json
  git add report.json
  git -c user.name=test -c user.email=test@localhost commit --quiet --allow-empty --message "$change"
done
slow=$(git rev-parse HEAD~2)
git bisect start HEAD HEAD~8
git bisect run bash "$root/examples/bisect.sh" "$program" compare "$good" report.json >/dev/null
[[ $(git rev-parse refs/bisect/bad) == "$slow" ]]
git bisect log | grep -q '^git bisect skip'

jq '.results[2].disturbed = true' "$good" | jq --from-file "$root/examples/benchmark-action.jq" >times.json
[[ $(jq length times.json) == $(jq '[.results[] | select(.role == "own")] | length - 1' "$good") ]]
[[ $(jq '.[0].value' times.json) == $(jq '.results[0].time_alone_us.median' "$good") ]]
