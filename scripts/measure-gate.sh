#!/usr/bin/env bash
# Measures the regression gate on a GPU: its false alarms, and the slowdowns that it catches.
#
#   scripts/measure-gate.sh [--reuse] DIRECTORY [VARIANT...]
#
# It runs configs/gate.json ten times and compares the reports in all 90 ordered pairs. Then it pins each VARIANT
# (`fp8bench info` lists them) in place of the planner's pick, and compares that with all ten. The reports stay in
# DIRECTORY, and --reuse judges them again without a GPU. FP8BENCH names the program, and RUNS the number of runs.
set -euo pipefail
export LC_ALL=C

root=$(cd "$(dirname "$0")/.." && pwd)
program=${FP8BENCH:-$root/build/fp8bench}
runs=${RUNS:-10}
reuse=false
if [[ ${1:-} == --reuse ]]; then
  reuse=true
  shift
fi
if (($# == 0)) || [[ $1 == -* ]]; then
  echo "usage: $0 [--reuse] DIRECTORY [VARIANT...]" >&2
  exit 2
fi
directory=$1
shift
mkdir -p "$directory"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# record NAME [FLAG...] runs the gate's config into NAME.json.
record() {
  local name=$1 start=$SECONDS
  shift
  if $reuse; then return; fi
  "$program" run "$root/configs/gate.json" "$@" -o "$directory/$name.json" >"$scratch/table" || {
    cat "$scratch/table" >&2
    return 1
  }
  echo "$name: $((SECONDS - start)) s"
}

# judge BASELINE CURRENT sets `status`, and adds our timed rows to the list of verdicts:
# the id, the verdict, and the ratios of the chained and the alone time.
judge() {
  status=0
  "$program" compare "$directory/$1.json" "$directory/$2.json" -o "$scratch/pair.csv" >"$scratch/table" || status=$?
  if ((status > 1)); then
    cat "$scratch/table" >&2
    exit "$status"
  fi
  # A reason may hold commas, so the quoted fields are emptied first.
  sed -E 's/"[^"]*"//g' "$scratch/pair.csv" | awk -F, '
    NR == 1 { for (at = 1; at <= NF; at++) if ($at == "time_alone_ratio") alone = at }
    $2 == "fp8bench" && $4 != "" { print $1, $3 == "less accurate" ? "less-accurate" : $3, $4, $alone }
  ' >>"$scratch/verdicts"
}

for ((run = 1; run <= runs; run++)); do record "run-$run"; done

false_alarms=0
for ((first = 1; first <= runs; first++)); do
  for ((second = 1; second <= runs; second++)); do
    if ((first == second)); then continue; fi
    judge "run-$first" "run-$second"
    if ((status == 1)); then
      false_alarms=$((false_alarms + 1))
      echo "false alarm: run-$first, run-$second"
      cat "$scratch/table"
    fi
  done
done
echo "false alarms: $false_alarms of $((runs * (runs - 1))) ordered pairs"
awk '{ undecided += $2 == "undecided"; for (at = 3; at <= NF; at++) if ($at > widest) widest = $at }
  END { printf "undecided: %d of %d verdicts; largest change in a time: %+.1f%%\n", undecided, NR, 100 * (widest - 1) }' \
  "$scratch/verdicts"

# Cases that a variant cannot run fail the gate as missing, so only verdicts on speed count as catches.
for variant in "$@"; do
  record "pinned-$variant" --kernels "fp8bench:$variant,cublaslt"
  : >"$scratch/verdicts"
  for ((run = 1; run <= runs; run++)); do judge "run-$run" "pinned-$variant"; done
  awk -v variant="$variant" -v runs="$runs" '
    function shown(ratio) { return ratio ? sprintf("%+.1f%%", 100 * (ratio - 1)) : "none" }
    { mean[$1] += ($4 > $3 ? $4 : $3) / runs; failed[$1] += $2 == "slower"; other[$1] += $2 == "less-accurate" }
    END {
      for (id in mean) {
        cases++
        if (failed[id] == runs) {
          caught++
          if (!smallest || mean[id] < smallest) smallest = mean[id]
        } else if (!other[id] && mean[id] > 1 && mean[id] > largest) {
          largest = mean[id]
        }
      }
      printf "%s: slower than every baseline in %d of %d cases; smallest slowdown caught: %s; largest not always caught: %s\n",
        variant, caught, cases, shown(smallest), shown(largest)
    }' "$scratch/verdicts"
done

((false_alarms == 0))
