#!/usr/bin/env bash
# Runs a compiler command that has `-Xptxas=-v`, and fails if the log shows what ptxas only mentions in passing:
# registers spilled or arrays kept in local memory, `wgmma` serialized, or `setmaxnreg` ignored (C75xx).
set -u
log=$("$@" 2>&1)
status=$?
grep -vE '^ptxas info|bytes stack frame|^$' <<<"$log" >&2
((status == 0)) || exit "$status"
if grep -B1 -E '\(C75[0-9]{2}\)|[1-9][0-9]* bytes (stack frame|spill)' <<<"$log" >&2; then
  echo "The kernels above would be slow with this compiler. To build anyway: -DFP8BENCH_CHECK_PTXAS=OFF" >&2
  # Without its object file, the next build does not take this one for done.
  while (($# > 1)); do
    [[ $1 == -o ]] && rm -f -- "$2"
    shift
  done
  exit 1
fi
