#!/usr/bin/env bash
# Builds the wheel, the .deb and the archive into dist/ of the build folder. Arguments go to CMake.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_packages dpkg-dev file python3-venv
# A package is for other machines too, so it has the kernels of every GPU.
configure -UCMAKE_CUDA_ARCHITECTURES -DFP8BENCH_REQUIRE_CUDA=ON "$@"
build --target fp8bench

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cpack --config "$build_dir/CPackConfig.cmake" -G 'TGZ;DEB' -B "$scratch"
# `pip install .` would compile the same library again, so scikit-build-core only packs it here.
cmake --install "$build_dir" --component wheel --strip --prefix "$scratch/wheel" >/dev/null
python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" wheel . --quiet --disable-pip-version-check --wheel-dir "$scratch" \
  --config-settings wheel.cmake=false --config-settings wheel.platlib=true \
  --config-settings "wheel.packages=$scratch/wheel/fp8bench"

rm -f "$build_dir"/dist/fp8bench*.{whl,deb,tar.gz} # of another version
mkdir -p "$build_dir/dist"
mv --verbose "$scratch"/*.{whl,deb,tar.gz} "$build_dir/dist"
