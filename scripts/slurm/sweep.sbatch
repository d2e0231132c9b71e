#!/bin/bash
# Runs one shard of a sweep in each task of a job array, numbered from 1.
#
#   sbatch --array 1-8 --gpus 1 sweep.sbatch FOLDER [CONFIG] [RUN FLAGS...]
#   fp8bench report FOLDER/shard-*-of-8.json -o sweep.json
#
# A task that finds its report in FOLDER carries on from it. To submit only some shards again, give their total:
#
#   FP8BENCH_SHARDS=8 sbatch --array 3,5 --gpus 1 sweep.sbatch FOLDER [CONFIG] [RUN FLAGS...]
#
# FP8BENCH names the program, if it is not on the PATH.
#
#SBATCH --job-name=fp8bench-sweep
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

refuse() {
  echo "$1" >&2
  exit 2
}

if [[ $# -lt 2 || $1 == -* || -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
  refuse "usage: sbatch --array 1-N [SBATCH FLAGS...] sweep.sbatch FOLDER [CONFIG] [RUN FLAGS...]"
fi
if [[ -z ${FP8BENCH_SHARDS:-} && "${SLURM_ARRAY_TASK_MIN:?}-$SLURM_ARRAY_TASK_MAX" != "1-$SLURM_ARRAY_TASK_COUNT" ]]; then
  refuse "sweep.sbatch: give --array 1-N, or the total number of shards in FP8BENCH_SHARDS"
fi
shards=${FP8BENCH_SHARDS:-$SLURM_ARRAY_TASK_COUNT}
report=$1/shard-$SLURM_ARRAY_TASK_ID-of-$shards.json
mkdir -p -- "$1"
shift

if [[ -e $report ]]; then set -- "$@" --resume; fi
exec "${FP8BENCH:-fp8bench}" run "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" -o "$report"
