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
  ruff format --quiet .
  ruff check --quiet --fix . || true
fi

# forbid "FOLDER..." "PREFIX|PREFIX": no file of those folders may include from those prefixes.
forbid() {
  local folders
  read -ra folders <<<"$1"
  local status=0
  git grep --untracked -nE "^#include [<\"](fovea/)?($2)/" -- "${folders[@]}" || status=$?
  ((status == 1)) # nothing was found, and git did not fail
}

layers() {
  local only_libtorch='core/io|data|tools|tests|opencv2|yaml-cpp|curl' status=0
  forbid "core :!core/io" "losses|models|$only_libtorch" || status=1
  forbid core/io 'losses|models|data|tools|tests|opencv2' || status=1
  forbid losses "models|$only_libtorch" || status=1
  forbid models "$only_libtorch" || status=1
  forbid tools/spec 'tools/(tao|workflows|cli)' || status=1
  forbid data 'core/io|losses|models|tools|tests' || status=1
  return "$status"
}

# A public header includes no other of Fovea's than public ones.
public_headers() {
  local public
  mapfile -t public < <(grep -v '^#' cmake/public_headers.txt)
  ! sed -n 's|^#include <fovea/\(.*\)>|\1|p' "${public[@]}" examples/*.cpp | sort -u | grep -vx -e fovea.h -Ff cmake/public_headers.txt
}

failed=()
check() {
  echo "lint: $1" >&2
  "${@:2}" || failed+=("$1")
}

check clang-format clang-format --dry-run --Werror "${cpp[@]}"
check layers layers
check public-headers public_headers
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
