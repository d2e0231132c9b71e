#!/usr/bin/env bash
# Makes the reports of results/ on this machine's GPU. results/README.md says what each one shows.
#
#   scripts/measure-results.sh DIRECTORY [NAME...]
#
# Without names it makes them all, which takes about 45 minutes on an H100. FP8BENCH names the program.
# The reports pytorch/* need a python3 with fp8bench, PyTorch and transformers. FP8BENCH_MODEL may be the folder of
# the real model that one of them would download.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
program=${FP8BENCH:-$root/build/fp8bench}
if (($# == 0)) || [[ $1 == -* ]]; then
  echo "usage: $0 DIRECTORY [NAME...]" >&2
  exit 2
fi
directory=$1
shift
names=("$@")
made=0
failed=()

wanted() {
  ((${#names[@]} == 0)) || [[ " ${names[*]} " == *" $1 "* ]]
}

# report NAME COMMAND ARGUMENT...
report() {
  local name=$1
  shift
  wanted "$name" || return 0
  made=$((made + 1))
  mkdir -p "$(dirname "$directory/$name")"
  echo "$name" >&2
  "$program" "$@" -o "$directory/$name.json" >/dev/null || failed+=("$name")
}

# pytorch_report NAME SCRIPT ARGUMENT...
pytorch_report() {
  local name=pytorch/$1 script=$root/scripts/pytorch/$2
  shift 2
  wanted "$name" || return 0
  made=$((made + 1))
  mkdir -p "$directory/pytorch"
  echo "$name" >&2
  python3 "$script" "$@" >"$directory/$name.json" || failed+=("$name")
}

plugins=$(realpath --relative-to=. "$root/examples/python")
gemma=4096x3840,3840x2048,15360x3840,3840x7680
mx_layers=4096x7168,7168x2048,6144x4096,4096x14336
modes=(--granularity 'tensor,row,block')
race=(--granularity 'tensor,block' --kernels 'fp8bench,fp8bench:l*,fp8bench:p[ei]*' --min-samples 6 --max-time-s 0.005
  --steady false)
at_cap=(--shapes '4096x4096x14336,4096x7168x16384' "${modes[@]}")
ours=(--kernels fp8bench)
some_tokens=(--m '64,4096')

for config in decode prefill square batched quantize fused experts mxfp8 training conformance/{lmdeploy,sglang,tensorrt-llm}; do
  report "$config" run "$config"
done
report example run --m 16,4096 --n 4096 --k 7168
report triton run --m 16 --n 4096 --k 7168 --granularity block --plugin "$plugins/triton_gemm.py"
report rescaled run --m 16,4096 --n 4096 --k 7168 --granularity block --accumulate precise,fast --steady false \
  --plugin "$plugins/triton_gemm.py"
report functions run --op swiglu_quantize,rmsnorm_quantize --activation silu,gelu,gelu-tanh,relu2 --norm rms,gemma \
  --m 16,4096 --k 7168 --granularity row,block "${ours[@]}" --steady false
report gemma-3-12b run --nk $gemma --m 4,24,96,768,3000 --granularity tensor,block --accumulate fast,precise
report low-latency run --shapes 64x8192x8192 --accumulate fast --batch-invariant
report portable run --shapes 4096x4096x4096 "${modes[@]}" --kernels fp8bench:portable,cublaslt
report portable-decode run --m 1,16,32 --nk $mx_layers,2112x7168,24576x1536 --kernels fp8bench:portable,cublaslt --steady false
report mxfp8-more run mxfp8 --nk 3840x7680,15360x3840 --m 4,48,512 --steady false
report mxfp8-quantize run --op quantize,swiglu_quantize,rmsnorm_quantize --m 128,16384 --k 7168 --granularity group,mx \
  --scale-layout plain,tiled "${ours[@]}" --steady false
report probe probe
gradients=4096x7168x4096,4096x14336x4096,6144x4096x4096,7168x2048x4096
report training-gradients run --shapes $gradients --granularity group --dtype fp32 --add false,true
report training-casts run --op quantize --shapes 4096x4096,16384x7168 --granularity tensor,row,group,block,mx \
  --transpose only,both --steady false
report corners run corners
report training-add run --shapes 4096x4096x8192,4096x7168x2048 --accumulate precise,fast --dtype fp32 --add
if wanted random; then
  mkdir -p "$directory"
  "$root/scripts/random-sweep.py" 4 >"$directory/random-config.json"
  report random run "$directory/random-config.json" --max-time-s 0.02 --min-samples 10 --case-timeout 10s
  rm "$directory/random-config.json"
fi
report deepgemm run --m 16,128,512,4096 --nk 2112x7168,24576x1536,32768x512,7168x16384,4096x7168,7168x2048 \
  --granularity block "${ours[@]}" --plugin "$plugins/deepgemm.py"
report planner run "${race[@]}" --nk $gemma --m 3,48,200,1000
report planner-more run "${race[@]}" --nk 7680x5120,5120x8960,17920x5120,2880x4096 --m 6,40,88

report experts-more run experts-more "${ours[@]}"
report experts-quick run experts "${ours[@]}" --m 4096,16384 --steady false
report experts-skewed run experts "${ours[@]}" --routing skewed
report experts-tensor run experts "${ours[@]}" "${some_tokens[@]}" --granularity tensor
report experts-masked run experts "${ours[@]}" --layout masked --plugin "$plugins/deepgemm.py"
report experts-aligned run experts "${ours[@]}" "${some_tokens[@]}" --layout aligned --plugin "$plugins/deepgemm.py"
report experts-row run experts "${ours[@]}" "${some_tokens[@]}" --granularity row --plugin "$plugins/scaled_grouped_mm.py"
report layers run layers --filter 'moe/*' "${ours[@]}"
report layers-more run --op moe --experts 160 --top-k 8 --nk 192x5120,384x5120 --m 3,48,3000 --granularity tensor,row,block \
  --routing uniform,skewed "${ours[@]}" --steady false
report layers-mlp run layers --filter 'mlp/*/block/*'
report layers-mlp-more run --op mlp --nk 14336x4096,3584x8192,6400x5120 --m 16,4096 --granularity tensor,row
report advise-llama-3-8b advise --model llama-3-8b
report advise-deepseek-v3 advise --model deepseek-v3 --tp 8
report bringup bringup

report library run --op gemm,linear,mlp --m 16,1000 --nk 5120x5120 --granularity tensor,block "${ours[@]}" --steady false \
  --plugin "$(realpath --relative-to=. "$(dirname "$program")")/plugins/libforwarding_plugin.so"
pytorch_report calls calls.py
pytorch_report logits logits.py "${FP8BENCH_MODEL:-EleutherAI/pythia-14m}" "$root/docs/numerics.md"
for model in llama-3-8b qwen3-30b-a3b; do pytorch_report $model decode.py $model; done
report pytorch/advise advise --model llama-3-8b --m 1,16,64 --mode block

for repeat in 1 2 3; do report "steady-$repeat" run "${at_cap[@]}"; done
report sustained run "${at_cap[@]}" --mode sustained
for repeat in 1 2; do report "cap-edge-$repeat" run cap-edge; done
report cap-edge-lone run cap-edge "${ours[@]}"
for repeat in 1 2 3 4; do
  report "company/rival-$repeat" run company
  report "company/lone-$repeat" run company "${ours[@]}"
done
report scaled-mm run --m 1,16,128,4096 --nk 4096x7168,7168x2048 --kernels cublaslt-heuristic --plugin "$plugins/scaled_mm.py"
if wanted gate; then
  made=$((made + 1))
  "$root/scripts/measure-gate.sh" "$directory/gate" persistent-64x64 lowlatency-32x64-split2 || failed+=(gate)
fi

if ((made < ${#names[@]})); then
  echo "$0: only $made of these are names of reports: ${names[*]}" >&2
  exit 2
elif ((${#failed[@]} > 0)); then
  echo "$0: these did not pass: ${failed[*]}" >&2
  exit 1
fi
