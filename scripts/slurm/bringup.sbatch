#!/bin/bash
# Runs `fp8bench bringup` on every node of the job at once, then `fp8bench fleet` on their reports.
#
#   sbatch --nodes 16 --gpus-per-node 8 bringup.sbatch FOLDER [BRINGUP FLAGS...]
#
# All nodes must share FOLDER. The results go to FOLDER/JOB_ID, and the job's exit code is that of `fleet`.
# FP8BENCH names the program, if it is not on the PATH.
#
#SBATCH --job-name=fp8bench-bringup
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --no-requeue
#SBATCH --time=15
set -euo pipefail

if [[ $# -lt 1 || $1 == -* || -z ${SLURM_JOB_ID:-} ]]; then
  echo "usage: sbatch [SBATCH FLAGS...] bringup.sbatch FOLDER [BRINGUP FLAGS...]" >&2
  exit 2
fi
program=${FP8BENCH:-fp8bench}
# A folder of its own, so that an old report cannot stand in for a node that is silent now.
folder=$1/$SLURM_JOB_ID
shift
mkdir -p -- "$folder/nodes"

# Unless told otherwise, a node is expected to have the GPUs that Slurm gave it.
test_node() {
  local program=$1 report=$2/$SLURMD_NODENAME
  shift 2
  if [[ ${SLURM_GPUS_ON_NODE:-0} -gt 0 && " $*" != *" --expect"?"gpus"* ]]; then
    set -- "$@" --expect-gpus "$SLURM_GPUS_ON_NODE"
  fi
  exec "$program" bringup "$@" -o "$report.json" -o "$report.html" >"$report.txt"
}

# One node's failure must not end the others' tests.
status=0
srun --ntasks-per-node=1 --kill-on-bad-exit=0 --wait=0 --no-kill \
  bash -c "$(declare -f test_node); test_node \"\$@\"" bash "$program" "$folder/nodes" "$@" || status=$?
if [[ $status -eq 2 ]]; then exit 2; fi # bad flags, which the nodes have explained

strict=()
if [[ " $* " == *" --strict "* ]]; then strict=(--strict); fi
exec "$program" fleet "$folder/nodes" --expect-nodes "$SLURM_JOB_NODELIST" "${strict[@]}" \
  -o "$folder/fleet.json" -o "$folder/fleet.html"
