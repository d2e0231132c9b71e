#!/usr/bin/env bash
# Makes the reports of results/ on this machine's GPU. results/README.md says what each one shows.
#
#   scripts/measure-results.sh DIRECTORY [NAME...]
#
# A name may be a glob. Without names it makes them all, which takes about an hour on an H100. FP8BENCH names the program.
# It needs Nsight Compute, and a python3 with fp8bench, PyTorch, Triton, transformers and DeepGEMM. FP8BENCH_MODEL may be
# the folder of the real model that pytorch/logits would download.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
program=${FP8BENCH:-$root/build/fp8bench}
if (($# == 0)) || [[ $1 == -* ]]; then
  echo "usage: $0 DIRECTORY [NAME...]" >&2
  exit 2
fi
directory=$(realpath --canonicalize-missing --relative-to=. "$1")
shift
names=("${@:-*}")
declare -A known
failed=()

wanted() {
  local pattern status=1
  for pattern in "${names[@]}"; do
    # shellcheck disable=SC2053 # it is a glob
    if [[ $1 == $pattern ]]; then known[$pattern]=yes status=0; fi
  done
  return $status
}

# step NAME COMMAND... runs a command that writes NAME's files, and takes out of them what must not be published.
step() {
  local name=$1 path=$directory/$1
  shift
  wanted "$name" || return 0
  mkdir -p "$(dirname "$path")"
  echo "$name, after $SECONDS s" >&2
  "$@" || failed+=("$name")
  find "$directory" -type f '(' -path "$path.*" -o -path "$path/*" ')' \
    -exec sed -i -e "s|$root/||g" -e 's/"serial": "[^"]*", //g' {} +
}

into() { "${@:2}" >"$1"; }

exits() {
  local status=0
  "${@:2}" >/dev/null || status=$?
  ((status == $1))
}

# Each takes a name, and then the arguments of the program or the script.
report() { step "$1" exits 0 "$program" "${@:2}" -o "$directory/$1.json"; }
failing_report() { step "$1" exits 1 "$program" "${@:2}" -o "$directory/$1.json"; }
pytorch_report() { step "pytorch/$1" into "$directory/pytorch/$1.json" python3 "$root/scripts/pytorch/$2" "${@:3}"; }
profile() { step "profiles/$1" into "$directory/profiles/$1.csv" "$root/scripts/measure-profile.py" "$program" "${@:2}"; }

plugins=$(realpath --relative-to=. "$root/examples/python")
own_plugins=$(realpath --relative-to=. "$root/scripts/plugins")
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
report training-deepgemm run --shapes $gradients --granularity group --dtype fp32 --add "${ours[@]}" \
  --plugin "$own_plugins/deepgemm_in_place.py" --match none --tolerance 1e9
report corners run corners
report training-add run --shapes 4096x4096x8192,4096x7168x2048 --accumulate precise,fast --dtype fp32 --add
if wanted random || wanted profiles/random; then
  mkdir -p "$directory"
  sample=$directory/random-config.json
  "$root/scripts/random-sweep.py" 5 >"$sample"
  report random run "$sample" --max-time-s 0.02 --min-samples 10 --case-timeout 10s
  if wanted profiles/random; then
    # The four cases with the least speedup follow the listing's first line.
    listing=$("$root/scripts/random-sweep.py" "$directory/random.json")
    mapfile -t worst < <(awk 'NR > 1 && NR <= 5 { print "--filter=" $NF }' <<<"$listing")
    profile random "$sample" "${worst[@]}"
  fi
  rm "$sample"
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

two_cases=(--m '16,64' --n 4096 --k 7168)
failing_report walkthrough/mine run --m 16 --n 4096 --k 7168 --plugin "$own_plugins/mine.py" --dump-failures dumps
report walkthrough/main run "${two_cases[@]}"
failing_report walkthrough/slower run "${two_cases[@]}" --baseline "$directory/walkthrough/main.json" \
  --kernels fp8bench:persistent-64x64,cublaslt
report walkthrough/node bringup --quick --node gpu-01
step python python3 "$root/scripts/measure-python.py" "$directory/python" --calls 2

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
step gate "$root/scripts/measure-gate.sh" "$directory/gate" persistent-64x64 lowlatency-32x64-split2

profile prefill --shapes 4096x6144x4096,512x4096x14336 --granularity tensor,block
profile decode --flush --m 16,128 --nk 2112x7168,7168x16384 --granularity block
profile portable --flush --m 32 --nk 7168x2048,4096x14336 --kernels fp8bench:portable
profile mxfp8 --flush --m 16,128 --nk 4096x7168 --granularity mx --accumulate precise,fast
profile gradients --shapes 4096x7168x4096 --granularity group --dtype fp32 --add false,true
profile quantize --op quantize --shapes 16384x7168 --granularity column
profile experts experts --m 16384 --filter '*x4096x7168/*' --filter '*x2048x768/*'
profile layers --op moe --m 16384 --top-k 8 --experts 256 --nk 256x7168 --granularity block
profile layers-wide --op moe --m 16384 --top-k 8 --experts 128 --nk 768x2048 --granularity block

for pattern in "${names[@]}"; do
  if [[ -z ${known[$pattern]:-} ]]; then
    echo "$0: no report is called $pattern" >&2
    exit 2
  fi
done
if ((${#failed[@]} > 0)); then
  echo "$0: these did not end as they should: ${failed[*]}" >&2
  exit 1
fi
