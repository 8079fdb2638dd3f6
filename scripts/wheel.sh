# shellcheck shell=bash disable=SC2154 # scripts/environment.sh sets cache, users_path and root
# Builds the wheel and the GPU kit. Unlike `pip install` of a checkout, it keeps its build folder and its Python packages.

# Sets wheel_python to a Python with the wheel's build requirements, what its tests and the kit import, and the
# CUDA headers that the linter needs.
activate_wheel_python() {
  local python=${PYTHON:-python3} requirements prefix
  mapfile -t requirements < <(sed -n '/^requires = \[/,/^\]/s/^  "\(.*\)",/\1/p' pyproject.toml)
  requirements+=('onnxruntime>=1.23' 'torchvision==0.26.*' transformers pytest types-PyYAML 'nvidia-cuda-cccl==13.0.*')
  prefix=$cache/environments/wheel-python-$(sha256sum <<<"${requirements[*]}" | cut -c1-10)
  mkdir -p "$cache/environments"
  (
    flock 9
    [[ ! -f $prefix/.complete ]] || exit 0
    echo "Installing PyTorch and the wheel's build tools into $prefix (once; several GB)" >&2
    PATH=$users_path "$python" -m venv --clear "$prefix" &&
      "$prefix/bin/pip" install --quiet --no-compile "${requirements[@]}" >&2 && touch "$prefix/.complete"
  ) 9>"$prefix.lock" || fail "'$python' could not make $prefix; set PYTHON to a Python 3.10 or later that has venv"
  wheel_python=$prefix/bin/python
}

wheel() {
  activate_wheel_python
  use_compiler_cache
  mkdir -p build/wheel
  rm -f build/wheel/*.whl
  PATH=$users_path CMAKE_BUILD_PARALLEL_LEVEL=$(build_jobs) "$wheel_python" -m pip wheel . --verbose --no-deps --no-build-isolation \
    --wheel-dir build/wheel --config-settings=build-dir=build/wheel-objects \
    --config-settings=cmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache \
    --config-settings=cmake.define.FOVEA_GPU_KIT="${with_kit:-OFF}" >build/wheel.log 2>&1 ||
    fail "the wheel could not be built; build/wheel.log ends with:
$(tail -n 60 build/wheel.log)"
  ls build/wheel/*.whl
}

gpu_kit() {
  local photos=${1:-${FOVEA_TEST_DATA:-}/flowers} kit=build/gpu-kit largest=$((55 << 20)) cmake bytes
  [[ -d $photos ]] || fail "the kit needs real photos: give './run gpu-kit' a folder with a subfolder of JPEG files for each of five classes"
  with_kit=ON wheel
  rm -rf "$kit" "$kit.part"
  cmake=$(sed -n 's/^CMAKE_COMMAND:INTERNAL=//p' build/wheel-objects/CMakeCache.txt)
  "$cmake" --install build/wheel-objects --component kit --strip --prefix "$kit.part" >/dev/null
  cp build/wheel/*.whl tests/gpu_kit/*.py tests/bench/{cases,peer_data,peer_models}.py "$kit.part"
  cp -rL --no-preserve=mode "$photos" "$kit.part/photos"
  git describe --always --dirty >"$kit.part/commit"
  bytes=$(du --summarize --bytes "$kit.part" | cut -f1)
  ((bytes <= largest)) || fail "the kit has $((bytes >> 20)) MiB, and may have $((largest >> 20)); give it fewer photos"
  mv "$kit.part" "$kit"
  echo "$kit has $((bytes >> 20)) MiB. On the GPU host, run: python3 gpu-kit" >&2
}

# It runs a kit that is there as it is, since a GPU host may be unable to build one.
gpu_check() {
  [[ -d build/gpu-kit ]] || gpu_kit
  local python=${PYTHON:-python3}
  if ! "$python" -c 'import importlib.util as u; exit(not u.find_spec("torch"))'; then
    activate_wheel_python
    python=$wheel_python
  fi
  "$python" -B build/gpu-kit out=build/gpu-check "$@"
}

wheel_tests() {
  activate_wheel_python
  PATH=$users_path "$wheel_python" -B -m pytest tests/wheel "$@"
}
