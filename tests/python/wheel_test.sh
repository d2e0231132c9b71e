#!/usr/bin/env bash
# Usage: wheel_test.sh WHEEL
# Installs it in a new environment outside the checkout, and runs the command and the package's tests from there.
# The environment sees the packages of $FP8BENCH_TORCH_PYTHON. Without that, PyTorch is installed as well.
set -euo pipefail
wheel=$(realpath "$1")
checkout=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
export PYTHONDONTWRITEBYTECODE=1 PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

"${FP8BENCH_TORCH_PYTHON:-python3}" -m venv ${FP8BENCH_TORCH_PYTHON:+--system-site-packages} environment
environment/bin/pip install --no-index --force-reinstall "$wheel"
environment/bin/fp8bench run smoke -o smoke.html
environment/bin/pip install ml_dtypes pytest safetensors torch transformers
environment/bin/pytest --quiet -p no:cacheprovider "$checkout/tests/python" "$checkout/examples/python/test_kernels.py"
