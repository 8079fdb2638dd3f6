# shellcheck shell=bash
# Creates and activates the conda-forge environments of environments/*.yml, outside the checkout.

cache=${FOVEA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/fovea}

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
      "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "${packages[@]}" >&2 && touch "$prefix/.complete"
    ) 9>"$prefix.lock" || fail "$installer could not install $file; its message is above"
  fi
  echo "$prefix"
}

activate() {
  FOVEA_ENV=$(environment "$1") || exit
  export FOVEA_ENV FOVEA_CACHE=$cache PATH=$FOVEA_ENV/bin:$PATH
  # Relative paths and a checksum file for the precompiled header let every checkout share one compiler cache.
  export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CCACHE_PCH_EXTSUM=1 CCACHE_DEPEND=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
}

# One job per core, but no more than one per 2 GB of memory.
build_jobs() {
  local cores by_memory
  cores=$(nproc)
  by_memory=$(awk '/MemTotal/ { print int($2 / 2000000) + 1 }' /proc/meminfo)
  echo "${FOVEA_JOBS:-$((cores < by_memory ? cores : by_memory))}"
}
