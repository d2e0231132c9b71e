#!/usr/bin/env bash
# Refits the dense GEMM planner's constants to reports of races between its variants, and shows how well the old
# and the new ones pick. It needs no GPU. Without --write it changes nothing, and prints the difference.
#
#   scripts/refit-planner.sh [--write] REPORT...
caller=$PWD
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

header=$PWD/kernels/gemm/cost_constants.hpp
write=false
if [[ ${1:-} == --write ]]; then
  write=true
  shift
fi
if (($# == 0)) || [[ $1 == -* ]]; then
  say "usage: scripts/refit-planner.sh [--write] REPORT..."
  exit 2
fi

{ configure --log-level=WARNING && build --target refit_planner; } >&2
program=$(realpath "$build_dir/refit_planner")
cd "$caller"
if $write; then exec "$program" "$header" "$@"; fi

copy=$(mktemp)
trap 'rm -f "$copy"' EXIT
cp "$header" "$copy"
"$program" "$copy" "$@"
diff --unified=0 --label present --label refitted "$header" "$copy" || (($? == 1))
