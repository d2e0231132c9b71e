#!/usr/bin/env bash
# Runs every linter, and fails if any of them does.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

# Versions of clang-format disagree, so one is named.
install_packages git clang-format-14 clang-tidy shellcheck python3-venv
clang_format=$(command -v clang-format-14 || echo clang-format)
# clang-tidy spends most of its time in headers, so it gets every target as one unit, in a folder that is never built.
build_dir=$build_dir/lint
configure -DFP8BENCH_TESTS=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON >/dev/null

# Files that are not in CMake's list borrow a neighbour's flags, which must not be nvcc's.
python3 - "$build_dir/compile_commands.json" <<'END'
import json, pathlib, sys
path = pathlib.Path(sys.argv[1])
path.write_text(json.dumps([unit for unit in json.loads(path.read_text()) if not unit["file"].endswith(".cu")], indent=1))
END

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

# The C++ as it is compiled, mostly one unit to a library, and the files that only a build without CUDA compiles.
units() {
  sed -nE 's/^ *"file": "(.*\.(cpp|cxx))",?$/\1/p' "$build_dir/compile_commands.json" | sort -u | tr '\n' '\0'
  ! has_cuda || files '*/no_cuda/*.cpp'
}

host_sources=('*.cpp')
has_cuda || host_sources+=(':!*/cuda/*')

lint clang-format "$clang_format" --dry-run --Werror < <(files '*.c' '*.cpp' '*.hpp' '*.h' '*.cu' '*.cuh')
lint shellcheck shellcheck --external-sources < <(files '*.sh' '*.sbatch' .ci/run)
# Debian 12 has no ruff, so it and mypy get an environment of their own.
python3 -m venv "$build_dir/venv"
"$build_dir/venv/bin/pip" install --quiet --disable-pip-version-check mypy==2.5.0 ruff==0.17.8
lint ruff "$build_dir/venv/bin/ruff" check --no-cache < <(files '*.py')
lint "ruff format" "$build_dir/venv/bin/ruff" format --no-cache --check < <(files '*.py')
lint mypy "$build_dir/venv/bin/mypy" --cache-dir "$build_dir/mypy" < <(files '*.py' ':!tests')
if command -v actionlint >/dev/null; then
  lint actionlint actionlint < <(files '*.yml')
else
  say "actionlint is not installed, so the example workflow is not checked"
fi
# Borrowed flags may lack the include folders.
tidy=(-n 1 -P "$jobs" clang-tidy -p "$build_dir" --config-file=.clang-tidy --quiet
  --extra-arg="-I$PWD" --extra-arg="-I$PWD/src" --extra-arg="-I$PWD/tests")
lint clang-tidy "${tidy[@]}" < <(units)
# misc-unused-using-decls sees only a unit's main file, so the few files with a using-declaration get their own run.
lint "clang-tidy (using-declarations)" "${tidy[@]}" --checks='-*,misc-unused-using-decls' \
  < <(git grep -lz --untracked -E '\busing [[:alnum:]_]*::' -- "${host_sources[@]}")

if ((${#failed[@]} > 0)); then
  say "failed: ${failed[*]}"
  exit 1
fi
