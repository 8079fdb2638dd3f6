#!/usr/bin/env bash
# Runs each fuzz target for $1 seconds, after the build that ./run provides. The corpus is kept for the next run.
set -euo pipefail

seconds=${1:-600}
shift || true
program=${FOVEA_FUZZ_PROGRAM:-$PWD/build/fuzz/tests/fovea-fuzz}
# The parsers take files, so each input is written to one, in memory. ASan does not record where each block was allocated,
# and holds few freed ones back. To see that for a finding, give the program the finding's file without these options.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0:quarantine_size_mb=8
export OMP_NUM_THREADS=1 TMPDIR=/dev/shm
if (($# == 0)); then
  mapfile -t names < <(FOVEA_FUZZ_TARGET='' "$program")
  set -- "${names[@]}"
fi

failed=()
for target; do
  corpus=$FOVEA_CACHE/fuzz/$target
  mkdir -p "$corpus"
  FOVEA_FUZZ_TARGET=$target "$program" "$corpus" -max_total_time="$seconds" -timeout=25 -rss_limit_mb=4096 \
    -max_len=8192 -artifact_prefix="$corpus-" 2>"$corpus.log" || failed+=("$corpus.log")
  echo "$target: $(grep -E 'DONE|^SUMMARY' "$corpus.log")"
done

((${#failed[@]} == 0)) || {
  echo "error: there are findings in: ${failed[*]}" >&2
  exit 1
}
