# shellcheck shell=bash
# Creates and activates the conda-forge environments of environments/*.yml, outside the checkout.

cache=${FOVEA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/fovea}

users_path=$PATH

fail() {
  echo "error: $*" >&2
  exit 2
}

# Prints the folder of environment $1, creating it first if need be. The folder is named after the file's content,
# so checkouts with different pins never share one.
environment() {
  local file=environments/$1.yml prefix installer
  prefix=$cache/environments/$1-$(grep -v '^#' "$file" | sha256sum | cut -c1-10)
  if [[ ! -f $prefix/.complete ]]; then
    installer=$(type -P micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" | head -n 1) || true
    [[ -n $installer ]] ||
      fail "micromamba, mamba or conda is needed; get micromamba (no root) with: bash <(curl -L micro.mamba.pm/install.sh)"
    mkdir -p "$cache/environments"
    (
      flock 9
      [[ ! -f $prefix/.complete ]] || exit 0
      echo "Installing $file into $prefix (once; several GB)" >&2
      rm -rf "$prefix"
      mapfile -t packages < <(sed -n '/^dependencies:/,$s/^  - //p' "$file")
      # Lets CUDA packages install on a machine without a driver, such as a cluster's login node.
      CONDA_OVERRIDE_CUDA=$(sed -n 's/^  - cuda-version=//p' "$file") "$installer" create --yes --prefix "$prefix" --override-channels --channel conda-forge \
        "${packages[@]}" >"$prefix.log" 2>&1 && touch "$prefix/.complete"
    ) 9>"$prefix.lock" || fail "$installer could not install $file; $prefix.log ends with:
$(tail -n 20 "$prefix.log")"
  fi
  echo "$prefix"
}

activate() {
  FOVEA_ENV=$(environment "$1") || exit
  export FOVEA_ENV FOVEA_CACHE=$cache PATH=$FOVEA_ENV/bin:$users_path
  use_compiler_cache
}

use_compiler_cache() {
  # Relative paths and a checksum file for the precompiled header let every checkout share one compiler cache.
  export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CCACHE_PCH_EXTSUM=1 CCACHE_DEPEND=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
}

# Prints cuda13 where the driver and every card allow it, and cuda12 otherwise.
cuda_for_this_machine() {
  local cards
  if ! cards=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null) || [[ -z $cards ]]; then
    echo "No GPU answers here, so this builds for CUDA 13 (driver 580, Turing or later); the other is './run build cuda12'." >&2
    echo cuda13
    return
  fi
  awk -F', ' '$1 + 0 < 525 || $2 + 0 < 5 { old = 1 } END { exit old }' <<<"$cards" ||
    fail "Fovea needs driver 525 or later and compute capability 5.0 or more, but nvidia-smi reports: $cards"
  local choice
  choice=$(awk -F', ' '$1 + 0 < 580 || $2 + 0 < 7.5 { old = 1 } END { print old ? "cuda12" : "cuda13" }' <<<"$cards")
  echo "Building $choice for this driver and compute capability: $(sort -u <<<"$cards" | paste -sd ';')" >&2
  echo "$choice"
}

# One job per core, but no more than one per 2 GB of memory.
build_jobs() {
  local cores by_memory
  cores=$(nproc)
  by_memory=$(awk '/MemTotal/ { print int($2 / 2000000) + 1 }' /proc/meminfo)
  echo "${FOVEA_JOBS:-$((cores < by_memory ? cores : by_memory))}"
}
