#!/usr/bin/env bash
# Runs every linter, and fails if any of them does. It needs a configured build folder, as scripts/test.sh leaves.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

# Versions of clang-format disagree, so one is named.
install_packages git clang-format-14 clang-tidy shellcheck
clang_format=$(command -v clang-format-14 || echo clang-format)
[[ -f $build_dir/compile_commands.json ]] || configure -DFP8BENCH_TESTS=ON

git rev-parse --git-dir >/dev/null # outside a checkout there would be no files, and so no findings
files() {
  git ls-files -z --cached --others --exclude-standard -- "$@"
}

failed=()
lint() {
  local name=$1
  shift
  say "$name"
  xargs -0 --no-run-if-empty "$@" || failed+=("$name")
}

host_sources=('*.cpp')
has_cuda || host_sources+=(':!*/cuda/*')

lint clang-format "$clang_format" --dry-run --Werror < <(files '*.cpp' '*.hpp' '*.h' '*.cu' '*.cuh')
lint shellcheck shellcheck --external-sources < <(files '*.sh' '*.sbatch' .ci/run)
if command -v actionlint >/dev/null; then
  lint actionlint actionlint < <(files '*.yml')
else
  say "actionlint is not installed, so the example workflow is not checked"
fi
lint clang-tidy -n 1 -P "$jobs" clang-tidy -p "$build_dir" --quiet < <(files "${host_sources[@]}")

if ((${#failed[@]} > 0)); then
  say "failed: ${failed[*]}"
  exit 1
fi
