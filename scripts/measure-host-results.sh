#!/usr/bin/env bash
# Makes the reports of results/cpu/, which need no GPU. Two of them start from results/h100/gate/.
#
#   scripts/measure-host-results.sh DIRECTORY
#
# FP8BENCH names the program. It needs a python3 with PyTorch and transformers, and downloads a model of 270 MB.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
program=${FP8BENCH:-$root/build/fp8bench}
if (($# != 1)) || [[ $1 == -* ]]; then
  echo "usage: $0 DIRECTORY" >&2
  exit 2
fi
directory=$1
mkdir -p "$directory"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 "$root/scripts/measure-trend.py" "$program" "$root"/results/h100/gate/run-*.json >"$directory/trend.json"
"$root/scripts/measure-reports.sh" "$root/results/h100/gate/run-1.json" >"$directory/large-reports.md"

model=$scratch/SmolLM2-135M-Instruct
python3 -c 'import sys, huggingface_hub
huggingface_hub.snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=["*.json", "model.safetensors"])' \
  HuggingFaceTB/SmolLM2-135M-Instruct "$model"
python3 "$root/examples/capture_activations.py" "$model" "$root/docs/walkthrough.md" "$scratch/x.safetensors"
"$program" advise --device cpu --weights "$model" --activations "$scratch/x.safetensors" -o "$directory/advise-smollm2.json" >/dev/null
sed -i "s|$scratch/||g" "$directory/advise-smollm2.json"
