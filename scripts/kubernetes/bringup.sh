#!/bin/bash
# Starts job.yaml once on each GPU node, in kubectl's current context and namespace.
#
#   bringup.sh IMAGE CLAIM [NODE SELECTOR] >nodes.txt
#
# IMAGE is built from the Containerfile. CLAIM is a ReadWriteMany volume claim, on which the reports get a new
# folder. The output lists the nodes for `fleet --expect-nodes-file`. For other flags of `bringup`, edit job.yaml.
set -euo pipefail

if [[ $# -lt 2 || $# -gt 3 || ! $1 =~ ^[[:alnum:]][[:alnum:]._/:@-]*$ || ! $2 =~ ^[a-z0-9][a-z0-9.-]*$ ]]; then
  echo "usage: bringup.sh IMAGE CLAIM [NODE SELECTOR] >nodes.txt" >&2
  exit 2
fi
image=$1 claim=$2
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
  # Asking for more than the healthy GPUs would leave the pod pending. Expecting all makes the node fail.
  sed -E "/# filled$/ {
      s|values: .*|values: [\"$node\"]|
      s|image: .*|image: \"$image\"|
      s|--expect-gpus=.*|--expect-gpus=$fitted|
      s|nvidia.com/gpu: .*|nvidia.com/gpu: $healthy|
      s|subPath: .*|subPath: \"$folder\"|
      s|claimName: .*|claimName: \"$claim\"|
    }" "$(dirname "$0")/job.yaml" | kubectl create --filename - >&2 || status=3
done <<<"$nodes"

if ((found == 0)); then
  echo "no node has nvidia.com/gpu, or the label nvidia.com/gpu.present=true" >&2
  exit 3
fi
echo "When the jobs have ended, run: fp8bench fleet VOLUME/$folder --expect-nodes-file nodes.txt" >&2
exit "$status"
