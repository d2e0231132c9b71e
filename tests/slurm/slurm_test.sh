#!/bin/bash
# Runs the batch scripts on a one-node Slurm of its own, on loopback. Usage: slurm_test.sh PROGRAM
set -euo pipefail

export FP8BENCH=$1
scripts=$(realpath "$(dirname "$0")/../../scripts/slurm")
PATH=$PATH:/usr/sbin
for tool in munged slurmctld slurmd sbatch; do
  if ! command -v "$tool" >/dev/null; then
    echo "skipped: $tool is not installed (Debian: slurmctld slurmd slurm-client munge)"
    exit 77
  fi
done

scratch=$(mktemp -d)
daemons=()
finish() {
  local status=$?
  if [[ $status -ne 0 ]]; then tail -n 20 "$scratch"/*.log "$scratch"/*.out || true; fi
  if [[ ${#daemons[@]} -gt 0 ]]; then kill "${daemons[@]}" 2>/dev/null || true; fi
  wait
  rm -rf "$scratch"
}
trap finish EXIT
trap 'exit 1' INT TERM
cd "$scratch"

fail() {
  echo "FAILED: $1"
  exit 1
}

eventually() {
  for _ in {1..300}; do
    if "$@" 2>/dev/null; then return; fi
    sleep 0.1
  done
  fail "this never held: $*"
}

node_is_idle() { [[ $(sinfo --noheader --format %t) == idle ]]; }

start_slurm() {
  # The test may itself run in a job of another Slurm, which must hear nothing of it.
  unset "${!SLURM@}" "${!SBATCH@}" "${!SRUN@}"
  export SLURM_CONF=$scratch/slurm.conf
  local port=$((20000 + RANDOM % 6000 * 2)) address bind=NoCtldInAddrAny,NoInAddrAny
  # Slurm listens on every address, or on that of the host's name. In the first case the private key guards it.
  address=$(getent ahostsv4 "$(hostname)" | awk '{ print $1; exit }') || true
  if [[ $address != 127.* ]]; then address=127.0.0.1 bind=; fi
  cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost($address)
${bind:+CommunicationParameters=$bind}
SlurmctldPort=$port
SlurmdPort=$((port + 1))
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/munge
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=node1 NodeHostname=localhost NodeAddr=$address CPUs=4
PartitionName=all Nodes=node1 Default=YES
CONF
  mkdir state spool
  (umask 077 && head -c 128 /dev/urandom >munge.key)
  munged --foreground --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
    --pid-file "$scratch/munged.pid" --seed-file "$scratch/munged.seed" 2>munged.log &
  daemons+=($!)
  eventually test -S munge.socket
  slurmctld -D 2>slurmctld.log &
  daemons+=($!)
  slurmd -D -N node1 2>slurmd.log &
  daemons+=($!)
  eventually node_is_idle
}

# expect_job CODE NAME SBATCH_ARGUMENTS...: runs a job to its end. It prints to NAME.out.
expect_job() {
  local expected=$1 name=$2 status=0
  shift 2
  timeout 120 sbatch --wait --quiet --output "$name.out" --open-mode append "$@" || status=$?
  if [[ $status -ne $expected ]]; then fail "the job '$name' ended with $status, not $expected"; fi
}

bringup_without_a_gpu_is_no_pass() {
  CUDA_VISIBLE_DEVICES=-1 expect_job 3 bringup "$scripts/bringup.sbatch" "node \$reports" --quick --strict
  grep -q 'node1: no usable GPU' bringup.out || fail "the fleet view does not say that node1 has no usable GPU"
  grep -q '"verdict": "UNDECIDED"' "node \$reports"/*/nodes/node1.json || fail "node1's report is not undecided"
  grep -q '"missing_nodes": \[\]' "node \$reports"/*/fleet.json || fail "node1's report was not found"
}

bringup_with_bad_flags_says_so() {
  expect_job 2 flags "$scripts/bringup.sbatch" reports --duration soon
  grep -q 'is not a time' flags.out || fail "the cause is not in the job's output"
}

bringups_time_limit_follows_its_duration() {
  CUDA_VISIBLE_DEVICES=-1 expect_job 3 soak --job-name soak "$scripts/bringup.sbatch" reports --duration=2h
  [[ $(squeue --noheader --states all --name soak --format %l) == 2:40:00 ]] || fail "the limit does not fit 2 h"
  # As for a user who may not raise the limit.
  mkdir -p refusing
  ln -sf /bin/false refusing/scontrol
  PATH=$PWD/refusing:$PATH expect_job 2 short --time 15 "$scripts/bringup.sbatch" reports --duration 30m
  grep -q 'submit it with --time 47' short.out || fail "the job does not say what limit it needs"
}

shards_add_up_to_the_whole_sweep() {
  local sweep=(--device cpu --m "1,2,3,4,5" --n 32 --k 64 --granularity "tensor,row")
  expect_job 0 sweep --array 1-3 "$scripts/sweep.sbatch" "the shards" "${sweep[@]}"
  rm "the shards/shard-2-of-3.json"
  FP8BENCH_SHARDS=3 expect_job 0 again --array 2,3 "$scripts/sweep.sbatch" "the shards" "${sweep[@]}"
  "$FP8BENCH" report "the shards"/shard-*-of-3.json -o merged.csv >/dev/null
  "$FP8BENCH" run "${sweep[@]}" -o whole.csv >/dev/null
  [[ $(grep -c gemm/ merged.csv) -eq 10 ]] || fail "the merged report lacks cases"
  cmp merged.csv whole.csv || fail "the merged shards differ from one run"
}

an_array_from_zero_is_refused() {
  expect_job 2 zero --array 0-1 "$scripts/sweep.sbatch" zero --device cpu --m 1 --n 32 --k 64
  grep -q 'give --array 1-N' zero.out || fail "the cause is not in the job's output"
}

start_slurm
bringup_without_a_gpu_is_no_pass
bringup_with_bad_flags_says_so
bringups_time_limit_follows_its_duration
shards_add_up_to_the_whole_sweep
an_array_from_zero_is_refused
echo "passed on $(sbatch --version)"
