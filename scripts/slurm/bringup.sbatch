#!/bin/bash
# Runs `fp8bench bringup` on every node of the job at once, then `fp8bench fleet` on their reports.
#
#   sbatch --nodes 16 --gpus-per-node 8 bringup.sbatch FOLDER [BRINGUP FLAGS...]
#
# All nodes must share FOLDER. The results go to FOLDER/JOB_ID, and the job's exit code is that of `fleet`.
# The job sets its own time limit from --duration. FP8BENCH names the program, if it is not on the PATH.
#
#SBATCH --job-name=fp8bench-bringup
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --no-requeue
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

# A time that is not understood here is left for `bringup` to refuse.
fit_time_limit() {
  local seconds=60 minutes limit
  if [[ "${*,,}" =~ --duration[\ =]([0-9]*\.?[0-9]+)\ ?(ms|s|min|m|h)?(\ |$) ]]; then
    local -A unit=([ms]=0.001 [s]=1 [min]=60 [m]=60 [h]=3600)
    seconds=$(LC_ALL=C awk "BEGIN { print int(${BASH_REMATCH[1]} * ${unit[${BASH_REMATCH[2]:-s}]}) }")
  fi
  # Checking results and sweeping the memory can make a run a fifth longer.
  minutes=$((seconds * 5 / 4 / 60 + 10))
  # Anyone may lower a limit, but only an operator may raise it.
  scontrol update "JobId=$SLURM_JOB_ID" "TimeLimit=$minutes" 2>/dev/null && return
  limit=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs "$SLURM_JOB_ID" --format %e)
  if [[ $limit =~ ^[0-9]+$ ]] && ((limit < EPOCHSECONDS + seconds * 5 / 4 + 30)); then
    echo "the job's time limit would end the test; submit it with --time $minutes" >&2
    exit 2
  fi
}
fit_time_limit "$@"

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

flags=()
for flag in --strict --mixed; do
  if [[ " $* " == *" $flag "* ]]; then flags+=("$flag"); fi
done
exec "$program" fleet "$folder/nodes" --expect-nodes "$SLURM_JOB_NODELIST" "${flags[@]}" \
  --drain "$folder/drain.txt" -o "$folder/fleet.json" -o "$folder/fleet.html"
