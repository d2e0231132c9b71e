#!/usr/bin/env bash
# Usage: scripts/fuzz.sh [SECONDS [TARGET...]]
# Fuzzes each target (safetensors, config) for that long, 90 by default, under the address and
# undefined-behaviour sanitizers. Corpora and findings are kept in build-fuzz/TARGET/.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

seconds=${1:-90}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=(safetensors config)
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  say "usage: scripts/fuzz.sh [SECONDS [safetensors|config...]]"
  exit 2
fi

build_dir=build-fuzz
install_packages clang libclang-rt-dev
configure -DFP8BENCH_FUZZ=ON -DFP8BENCH_CUDA=OFF -DFP8BENCH_TESTS=OFF -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_BUILD_TYPE=Fuzz

root=$PWD
for target in "${targets[@]}"; do
  build --target "fuzz_$target"
  mkdir -p "$build_dir/$target/corpus"
  (
    cd "$build_dir/$target"
    "../fuzz/fuzz_$target" -max_total_time="$seconds" -max_len=2048 -timeout=30 -verbosity=0 -print_funcs=0 \
      -print_final_stats=1 corpus "$root/fuzz/seeds/$target"
  )
done
