# What the scripts beside this file share. Sourcing it changes to the root of the checkout.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The tests read this variable too, from other working directories.
[[ -z ${FP8BENCH_BUILD_DIR:-} ]] || FP8BENCH_BUILD_DIR=$(realpath -m "$FP8BENCH_BUILD_DIR")
build_dir=${FP8BENCH_BUILD_DIR:-build}
jobs=${FP8BENCH_JOBS:-$(nproc)}

say() {
  printf 'fp8bench: %s\n' "$*" >&2
}

# Installs those of the named Debian or Ubuntu packages that are missing. Where it cannot, it names them and
# lets the build try, since they may have come from elsewhere.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian or Ubuntu, so make sure that you have the equivalents of: $*"
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  for package in "$@"; do
    # shellcheck disable=SC2016 # the braces are dpkg's
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  say "installing ${missing[*]}"
  # One unreachable source fails the update, but seldom the installation.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" ||
    say "could not install them; as root, run: apt-get install ${missing[*]}"
}

# Its arguments go to CMake.
configure() {
  install_packages g++ make cmake libcli11-dev libfmt-dev nlohmann-json3-dev libutf8proc-dev libxxhash-dev \
    libgtest-dev
  cmake -B "$build_dir" "$@"
}

# Its arguments go to `cmake --build`.
build() {
  cmake --build "$build_dir" --parallel "$jobs" "$@"
}

has_cuda() {
  grep -qs '^FP8BENCH_HAS_CUDA:INTERNAL=ON' "$build_dir/CMakeCache.txt"
}

explain_missing_cuda() {
  has_cuda && return
  say "this build has no GPU parts. For them, install the CUDA Toolkit 12.9 or later" \
    "(https://developer.nvidia.com/cuda-downloads), put nvcc on PATH, delete $build_dir and run this again."
}
