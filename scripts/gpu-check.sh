#!/usr/bin/env bash
# Builds core, losses and models against the PyTorch of $PYTHON, with the host's CMake and compiler and no network, runs
# their tests and the step benchmark, and prints one table. The details go to build/gpu-check/log.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/environment.sh
source scripts/environment.sh

python=${PYTHON:-python3}
wheel=$("$python" -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])' 2>/dev/null) ||
  fail "$python has no PyTorch; set PYTHON to one that has 2.10 or later"
type -P cmake >/dev/null || fail "CMake 3.25 or later is needed"
folder=build/gpu-check
log=$folder/log
mkdir -p "$folder"
echo "Building against $wheel; the log is $log" >&2
{
  cmake -S . -B "$folder" -DFOVEA_TORCH_WHEEL="$wheel" -DFOVEA_CORE_ONLY=ON -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_CXX_FLAGS_RELEASE=-O1 -DCMAKE_UNITY_BUILD=ON &&
    cmake --build "$folder" --parallel "$(build_jobs)"
} >"$log" 2>&1 || {
  tail -n 40 "$log" >&2
  fail "the build failed"
}

status=0
# rows LABEL COMMAND...
rows() {
  local label=$1
  shift
  "$@" 2>>"$log" | sed "s/^| /| $label/" || {
    echo "| $label$* | FAILED with status $? |"
    status=1
  }
}

echo "| Check | Result |"
echo "|---|---|"
echo "| PyTorch | $(sed -n "s/^__version__ = '\(.*\)'/\1/p" "$wheel/version.py") |"
rows "" "$folder/tests/core_tests"
rows "pretend GPU: " env FOVEA_TEST_DEVICE=pretend "$folder/tests/device_tests"
if nvidia-smi -L >/dev/null 2>&1; then
  rows "real GPU: " env FOVEA_TEST_DEVICE=cuda "$folder/tests/device_tests"
else
  echo "| real GPU | not run: nvidia-smi lists none |"
fi
rows "" "$folder/tests/fovea-step-bench"
exit "$status"
