#!/usr/bin/env bash
# Times loading, saving and comparing reports of 10,000 and 100,000 cases.
#
#   scripts/measure-reports.sh [REPORT]
#
# The large reports repeat the rows of REPORT, as fp8bench wrote it, under new ids. The default is a run of
# configs/smoke.json on the CPU. FP8BENCH names the program, and CASES the sizes.
set -euo pipefail
export LC_ALL=C

root=$(cd "$(dirname "$0")/.." && pwd)
program=${FP8BENCH:-$root/build/fp8bench}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

sample=${1:-$scratch/sample.json}
if (($# == 0)); then "$program" run "$root/configs/smoke.json" --device cpu -o "$sample" >/dev/null; fi

# Each row is on a line of its own.
scale_up() {
  awk -v wanted="$1" '
    BEGIN { rows = 0 }
    /^    \{"id": / { sub(/,$/, ""); split($0, quoted, "\""); id[rows] = quoted[4]; row[rows++] = $0; next }
    !rows { print }
    END {
      for (at = 0; ; at++) {
        name = id[at % rows] "/copy=" int(at / rows)
        if (name != last && ++cases > wanted) break
        last = name
        line = row[at % rows]
        printf "%s    {\"id\": \"%s%s", at ? ",\n" : "", name, substr(line, index(line, "\", \"case\""))
      }
      print "\n  ]\n}"
    }' "$sample"
}

seconds() {
  local TIMEFORMAT=%2R
  { time "$program" "$@" >/dev/null; } 2>&1
}

echo "| Cases | MB | Load and print, s | Load, print and save, s | Load two and compare, s |"
echo "|--:|--:|--:|--:|--:|"
for cases in ${CASES:-10000 100000}; do
  large=$scratch/large.json
  scale_up "$cases" >"$large"
  loading=$(seconds report "$large")
  saving=$(seconds report "$large" -o "$scratch/saved.json")
  comparing=$(seconds compare "$large" "$scratch/saved.json")
  echo "| $cases | $(($(wc -c <"$large") / 1000000)) | $loading | $saving | $comparing |"
done
