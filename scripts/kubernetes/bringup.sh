#!/bin/bash
# Starts job.yaml once on each GPU node, in kubectl's current context and namespace.
#
#   bringup.sh [OPTION...] IMAGE CLAIM [NODE SELECTOR] >nodes.txt
#
# IMAGE is built from the Containerfile. CLAIM is a ReadWriteMany volume claim, on which the reports get a new
# folder. The output lists the nodes for `fleet --expect-nodes-file`. For other flags of `bringup`, edit job.yaml.
#
#   --expect-gpus N, --expect-model NAME   what each node should have
#   --duration TIME                        a whole number of s, m or h (default 60s)
#   --strict                               a WARN fails the job
#   --runtime-class NAME                   such as nvidia, where that is not the default runtime
set -euo pipefail

usage() {
  echo "usage: bringup.sh [--expect-gpus N] [--expect-model NAME] [--duration TIME] [--strict] [--runtime-class NAME]" \
    "IMAGE CLAIM [NODE SELECTOR] >nodes.txt" >&2
  exit 2
}

# Each value goes into sed's script and into YAML, so it must be plain.
require() { [[ $1 =~ $2 ]] || usage; }

dns_name='^[a-z0-9][a-z0-9.-]*$'
words=$(getopt --name bringup.sh --options '' \
  --longoptions expect-gpus:,expect-model:,duration:,strict,runtime-class: -- "$@") || usage
eval set -- "$words"
duration=60s runtime_class='' flags=()
while [[ $1 != -- ]]; do
  case $1 in
    --expect-gpus) require "$2" '^[1-9][0-9]{0,3}$' && flags+=("$1=$2") ;;
    --expect-model) require "$2" '^[[:alnum:]][[:alnum:] .-]*$' && flags+=("$1=${2// /-}") ;;
    --duration) duration=$2 ;;
    --runtime-class) require "$2" "$dns_name" && runtime_class=$2 ;;
    --strict) flags+=("$1") && shift && continue ;;
  esac
  shift 2
done
shift
(($# == 2 || $# == 3)) || usage
image=$1 claim=$2
require "$image" '^[[:alnum:]][[:alnum:]._/:@-]*$'
require "$claim" "$dns_name"
require "$duration" '^([1-9][0-9]{0,6})(s|m|h)$'
declare -A unit=([s]=1 [m]=60 [h]=3600)
# Checking results and sweeping the memory can make a run a fifth longer.
# A pod may also wait for its image and its GPUs.
deadline=$((BASH_REMATCH[1] * ${unit[${BASH_REMATCH[2]}]} * 5 / 4 + 1800))
arguments=$(printf '\\n\\1- %s' "--duration=$duration" "${flags[@]}")
# A folder of its own, so that an old report cannot stand in for a node that is silent now.
folder=$(date -u +%Y%m%dT%H%M%SZ)

# The label also marks a node whose driver or device plug-in is broken, and which therefore offers no GPU.
nodes=$(kubectl get nodes --selector "${3:-}" --output "jsonpath={range .items[*]}{.metadata.name},\
{.status.capacity.nvidia\.com/gpu},{.status.allocatable.nvidia\.com/gpu},\
{.metadata.labels.nvidia\.com/gpu\.present}{'\n'}{end}")

found=0 status=0
while IFS=, read -r node fitted healthy labelled; do
  [[ ${fitted:-0} != 0 || $labelled == true ]] || continue
  found=$((found + 1))
  echo "$node"
  if [[ ${healthy:-0} == 0 ]]; then
    echo "$node offers no GPU, so it will send no report" >&2
    continue
  fi
  # Asking for more than the healthy GPUs would leave the pod pending. What a node offers says nothing of what
  # it should have: a lost GPU is not counted, and a time-sliced one is counted several times.
  sed -E "/# filled$/ {
      s|values: .*|values: [\"$node\"]|
      s|image: .*|image: \"$image\"|
      s|activeDeadlineSeconds: .*|activeDeadlineSeconds: $deadline|
      s|runtimeClassName: .*|runtimeClassName: ${runtime_class:-null}|
      s|^( *)- --duration=.*|${arguments#\\n}|
      s|nvidia.com/gpu: .*|nvidia.com/gpu: $healthy|
      s|subPath: .*|subPath: \"$folder\"|
      s|claimName: .*|claimName: \"$claim\"|
    }" "$(dirname "$0")/job.yaml" | kubectl create --filename - >&2 || status=3
done <<<"$nodes"

if ((found == 0)); then
  echo "no node has nvidia.com/gpu, or the label nvidia.com/gpu.present=true" >&2
  exit 3
fi
echo "When the jobs have ended, run: fp8bench fleet VOLUME/$folder --expect-nodes-file nodes.txt ${flags[*]}" >&2
exit "$status"
