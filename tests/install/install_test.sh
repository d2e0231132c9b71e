#!/usr/bin/env bash
# Usage: install_test.sh BUILD_DIR CXX [NVCC]
# The installed tree, the archive and the .deb must each work after a move, away from the checkout.
set -euo pipefail
build_dir=$1 cxx=$2 nvcc=${3:-}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed on line $LINENO" >&2' ERR
set -E
cd "$scratch"

check_tree() {
  local prefix="$scratch/moved $2"
  mv "$1" "$prefix"
  # A config that only this tree has shows that the program looks beside itself.
  echo '{"m": 3, "n": 5, "k": 7}' >"$prefix/share/fp8bench/configs/only-here.json"
  env -i "$prefix/bin/fp8bench" run only-here --device cpu | grep 3x5x7 >/dev/null
  "$prefix/bin/fp8bench" plan smoke >/dev/null
  "$prefix/bin/fp8bench" plan --model llama-3-8b --m 1 >/dev/null
  if command -v python3 >/dev/null; then
    touch torch.py
    echo 'def gemm(x): pass' >mine.py
    PYTHONPATH=$scratch "$prefix/bin/fp8bench" run only-here --device cpu --plugin mine.py | grep plugin:mine >/dev/null
  fi
  local libraries
  libraries=$(ldd "$prefix/bin/fp8bench")
  [[ $libraries != *libfmt* || $libraries == *"=> $prefix/bin/../lib/fp8bench/python/fp8bench/libfmt"* ]]
  [[ $libraries != *libcuda* && $libraries != *libcublas* && $libraries != *libnvidia* ]]
  [[ -f $prefix/share/doc/fp8bench/docs/commands.md && -d $prefix/share/fp8bench/slurm ]]
  local page link
  for page in "$prefix"/share/doc/fp8bench/{README,docs/*}.md; do
    while read -r link; do
      [[ -e ${page%/*}/$link ]] || { echo "$page links to $link, which is not installed" >&2 && false; }
    done < <(grep -oP '\]\(\K[^)#: ]+(?=[)#])' "$page")
  done
  [[ -x $prefix/share/fp8bench/kubernetes/bringup.sh && -f $prefix/share/fp8bench/kubernetes/job.yaml ]]
  "$cxx" -x c -std=c99 -pedantic -Wall -Werror -fsyntax-only "$prefix/include/fp8bench/fp8bench.h"
  [[ $(nm -D --defined-only "$prefix/lib/libfp8bench.so" | grep -vc ' fp8bench_') == 0 ]]
}

# `cmake --install` and CPack both rewrite the manifest, which may be all that records a real installation.
manifest=$build_dir/install_manifest.txt
[[ ! -f $manifest ]] || cp -p "$manifest" manifest
trap 'rm -f "$manifest"; [[ ! -f manifest ]] || cp -p manifest "$manifest"; rm -rf "$scratch"' EXIT

cmake --install "$build_dir" --prefix "$scratch/installed" >/dev/null
check_tree installed tree

cpack --config "$build_dir/CPackConfig.cmake" -B packed >/dev/null
mkdir unpacked
tar -xzf packed/fp8bench-*.tar.gz -C unpacked --strip-components 1
check_tree unpacked archive

if command -v dpkg-shlibdeps >/dev/null && command -v file >/dev/null; then
  cpack --config "$build_dir/CPackConfig.cmake" -G DEB -B packed >/dev/null
  dpkg-deb --extract packed/fp8bench_*.deb debian
  check_tree debian/usr package
fi

if [[ -n $nvcc ]]; then
  cp "moved archive/share/fp8bench/examples/plugin/example.cu" .
  "$nvcc" -shared -Xcompiler -fPIC -arch=sm_90 -I "moved archive/include" example.cu -o libexample.so
  "moved archive/bin/fp8bench" run --device cpu --m 3 --n 5 --k 7 --plugin libexample.so |
    grep plugin:example >/dev/null

  cmake -S "moved archive/share/fp8bench/examples/library" -B user -DCMAKE_PREFIX_PATH="$PWD/moved archive" \
    -DCUDAToolkit_ROOT="${nvcc%/bin/*}" >/dev/null
  cmake --build user >/dev/null
  # The library gives the program's reason for having no GPU.
  reason=$(CUDA_VISIBLE_DEVICES=-1 "moved archive/bin/fp8bench" info --json | grep -oP '"no_gpu_reason": "\K[^"]+')
  [[ $(CUDA_VISIBLE_DEVICES=-1 user/linear 2>&1 || true) == "planning: no usable GPU: $reason" ]]
  [[ $(ldd user/linear) != *libfmt* || $(ldd user/linear) == *"moved archive/lib/fp8bench/python/fp8bench/libfmt"* ]]
fi
