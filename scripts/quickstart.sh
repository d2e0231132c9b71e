#!/usr/bin/env bash
# Installs missing packages, builds the program and runs the smoke test. Arguments go to CMake.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

configure "$@"
build --target fp8bench
"$build_dir/fp8bench" run configs/smoke.json
explain_missing_cuda
