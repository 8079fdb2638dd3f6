#!/usr/bin/env bash
# Runs every checker, in the environment and after the build that ./run provides, and fails if any of them does.
set -euo pipefail

files() { git ls-files --cached --others --exclude-standard -- "$@"; }
mapfile -t cpp < <(files '*.h' '*.cpp' '*.cu' '*.cuh')
mapfile -t shell < <(files run .ci/run '*.sh' '*.sbatch')
mapfile -t typed_python < <(files '*.py' ':!tests')
export RUFF_NO_CACHE=true

if [[ ${1:-} == --fix ]]; then
  clang-format -i "${cpp[@]}"
  python -B scripts/architecture.py --fix || true
  ruff format --quiet .
  ruff check --quiet --fix . || true
fi

failed=()
check() {
  echo "lint: $1" >&2
  "${@:2}" || failed+=("$1")
}

check clang-format clang-format --dry-run --Werror "${cpp[@]}"
check architecture python -B scripts/architecture.py
check planted-faults python -B -m unittest --quiet tests/lint/test_architecture.py
check shellcheck shellcheck --external-sources "${shell[@]}"
check ruff ruff check --quiet .
check ruff-format ruff format --quiet --check .
check mypy mypy --cache-dir "$FOVEA_CACHE/mypy" --python-executable "$FOVEA_WHEEL_PYTHON" "${typed_python[@]}"
check clang-tidy python scripts/tidy.py build/cpu "$FOVEA_CACHE/tidy"

((${#failed[@]} == 0)) || {
  echo "error: lint failed in: ${failed[*]}" >&2
  exit 1
}
echo "lint: all clean" >&2
