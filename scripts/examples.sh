#!/usr/bin/env bash
# Uses Fovea as another project would, outside the checkout, after the packaging that ./run provides.
#   archive   unpacks the package, builds examples/ against it with Clang, and runs them and the installed programs
#   gcc       builds them and the released API with the system's g++, and runs one
#   release   builds the first release's own examples with the system's g++, and runs them all
#   git       does what archive does, with FetchContent from this repository's HEAD
#   headers   compiles each installed header by itself
set -euo pipefail
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir package
tar -xzf "$checkout"/build/package/fovea-*.tar.gz -C package --strip-components=1

# holds TEXT CONDITION: the awk condition is true of the text's last line.
holds() {
  tail -n 1 <<<"$1" | awk "{ exit !($2) }" || {
    echo "error: '$2' does not hold for: $1" >&2
    return 1
  }
}

quietly() {
  "$@" 2>"$work/log" || {
    cat "$work/log" >&2
    echo "error: this failed: $*" >&2
    return 1
  }
}

clang=(-DCMAKE_CXX_COMPILER=clang++ -DCMAKE_C_COMPILER=clang)
systems_gcc=(-DCMAKE_CXX_COMPILER=/usr/bin/g++ -DCMAKE_C_COMPILER=/usr/bin/gcc)
installed="-DCMAKE_PREFIX_PATH=$work/package;$FOVEA_ENV"
examples=$work/package/share/fovea/examples

# build_examples FOLDER [SETTING...]
build_examples() {
  quietly cmake -S "$1" -B . -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O0 "${@:2}" >/dev/null
  cmake --build . --parallel "${FOVEA_JOBS:-$(nproc)}" >build.log || {
    tail -n 40 build.log >&2
    return 1
  }
}

# shellcheck disable=SC2016 # the conditions are awk's
run_examples() {
  local fovea=$1 spec=$work/package/share/fovea/examples/keypoints.yaml said
  # The demo trains, evaluates, exports and infers, and leaves the data that the examples use.
  quietly env -i "$fovea" demo detectnet -r demo >/dev/null
  quietly ./train_from_spec demo/synthetic/detectnet.yaml results_dir=short train.epochs=1 >/dev/null
  test -s short/export/model.onnx

  said=$(quietly ./own_loop demo/synthetic/detectnet.yaml train.epochs=2)
  holds "$said" "\$4 < 0.9 * $(awk 'NR == 1 { print $4 }' <<<"$said")"

  (cd demo/synthetic/val/labels && awk '{ sub(/txt$/, "jpg", FILENAME); print FILENAME "," $1 "," $5 "," $6 "," $7 "," $8 }' ./*.txt) >boxes.csv
  diff <(quietly "$fovea" evaluate -e demo/synthetic/detectnet.yaml) \
    <(quietly ./csv_format evaluate -e demo/synthetic/detectnet.yaml dataset.format=csv dataset.val.labels=boxes.csv)

  # As PNG files, so that both get the same pixels: `infer` decodes a JPEG at a reduced size.
  mkdir unseen
  quietly ffmpeg -nostdin -pattern_type glob -i 'demo/synthetic/unseen/images/*.jpg' unseen/%d.png
  quietly "$fovea" infer -m demo/export/model.onnx -i unseen -o inferred >/dev/null
  for model in checkpoints/best.safetensors export/model.onnx; do
    said=$(quietly ./predict_in_threads "demo/$model" unseen/*.png)
    holds "$(wc -l <<<"$said")" "\$1 > 10 && \$1 == $(cat inferred/labels/*.txt | wc -l)"
  done

  ./draw_arrows arrows
  local points=(-e "$spec" dataset.root=arrows)
  quietly ./keypoints train "${points[@]}" -r run >/dev/null
  quietly ./keypoints export "${points[@]}" -r run >/dev/null
  said=$(quietly ./keypoints evaluate "${points[@]}" -r run -m run/export/model.onnx)
  echo "keypoints: $said"
  holds "$said" '$4 < 10' # guessing the centre errs by about 37 pixels
  quietly ./keypoints prune "${points[@]}" -r run --keep 0.5 -o half.safetensors >/dev/null
  quietly ./keypoints train "${points[@]}" -r half model.pretrained=half.safetensors --gpus 2 device=cpu train.precision=bf16 train.epochs=1 >/dev/null
  quietly ./keypoints export "${points[@]}" -r half --precision int8 >/dev/null
  quietly ./keypoints infer -m half/export/model.onnx -i arrows/0.jpg -o found >/dev/null
}

# What the first release's examples lack.
# shellcheck disable=SC2016 # the conditions are awk's
run_newer_examples() {
  local loop=(./own_loop demo/synthetic/detectnet.yaml train.precision=bf16 train.schedule.type=constant train.schedule.warmup_steps=0 train.epochs=null)
  quietly "${loop[@]}" results_dir=loop train.steps=6 >/dev/null
  mv loop straight
  quietly "${loop[@]}" results_dir=loop train.steps=3 >/dev/null
  quietly "${loop[@]}" results_dir=loop train.steps=6 >/dev/null
  test -s loop/own_loop/earlier-000001.safetensors
  cmp straight/own_loop/last.safetensors loop/own_loop/last.safetensors

  local own=(-e own.yaml -r own) said
  quietly ./own_detector init one_stage demo/synthetic -o own.yaml >/dev/null
  quietly ./own_detector check "${own[@]}" >/dev/null
  quietly ./own_detector train "${own[@]}" --gpus 2 device=cpu 'model.input_size=[96, 128]' train.batch_size=4 train.epochs=12 >/dev/null
  test -s own/report.html
  quietly ./own_detector export -e own/spec.yaml --precision int8 --layout deepstream >/dev/null
  for model in checkpoints/best.safetensors export/model.onnx; do
    quietly ./own_detector evaluate -r own -m "own/$model" >/dev/null
    said=$(grep -m 1 -o '"box_ap50": [0-9.]*' own/evaluate/metrics.json)
    echo "own_detector, $model: $said"
    holds "$said" '$2 > 0.7'
  done
  quietly ./own_detector prune -e own/spec.yaml --keep 0.5 -o own_half.safetensors >/dev/null
  quietly ./own_detector train -e own/spec.yaml -r own_half model.pretrained=own_half.safetensors train.num_gpus=1 train.epochs=1 >/dev/null

  quietly "$1" demo classification -r classes >/dev/null
  said=$(quietly ./own_detector train -e classes/synthetic/classification.yaml -r own_classifier model.backbone=plain_net)
  holds "$(grep -o 'top1 [0-9.]*' <<<"$said")" '$2 > 0.6'
  quietly ./own_detector train -e own.yaml -r own_ssd model='{type: ssd, backbone: plain_net, backbone_options: {width: 8}, input_size: [96, 128]}' train.epochs=1 >/dev/null
}

# Two sibling folders each find the package, and a project that can do without it goes on where LibTorch is missing.
find_in_other_ways() {
  local compilers=(-G Ninja "${clang[@]}" "$installed")
  local start='cmake_minimum_required(VERSION 3.25)\nproject(user C CXX)\n'
  mkdir -p twice/part optional
  echo 'find_package(fovea REQUIRED)' >twice/part/CMakeLists.txt
  echo -e "${start}add_subdirectory(part first)\nadd_subdirectory(part second)" >twice/CMakeLists.txt
  quietly cmake -S twice -B twice/build "${compilers[@]}" >/dev/null
  echo -e "${start}find_package(fovea QUIET)\nif(fovea_FOUND)\nmessage(FATAL_ERROR found)\nendif()" >optional/CMakeLists.txt
  quietly cmake -S optional -B optional/build "${compilers[@]}" -DCMAKE_DISABLE_FIND_PACKAGE_Torch=ON >/dev/null
}

for how; do
  mkdir "$work/$how"
  cd "$work/$how"
  case $how in
    archive)
      find_in_other_ways
      build_examples "$examples" "${clang[@]}" "$installed"
      run_examples "$work/package/bin/fovea"
      run_newer_examples "$work/package/bin/fovea"
      ;;
    gcc)
      cp -r "$examples" source
      printf '%s\n' "add_executable(api \"$checkout/tests/compatibility/api_1.cpp\")" 'target_link_libraries(api fovea::fovea)' >>source/CMakeLists.txt
      # The system's assembler and linker too, and not the environment's.
      PATH=/usr/bin:$PATH build_examples source "${systems_gcc[@]}" "$installed"
      ./api
      ./draw_arrows arrows
      quietly ./keypoints train -e source/keypoints.yaml dataset.root=arrows -r run train.epochs=1 >/dev/null
      ;;
    release)
      git -C "$checkout" archive 1aef98a:examples --prefix=source/ | tar -x
      PATH=/usr/bin:$PATH build_examples source "${systems_gcc[@]}" "$installed"
      run_examples "$work/package/bin/fovea"
      ;;
    git)
      build_examples "$examples" "${clang[@]}" "-DCMAKE_PREFIX_PATH=$FOVEA_ENV" "-DFOVEA_GIT_URL=file://$checkout" "-DFOVEA_GIT_TAG=$(git -C "$checkout" rev-parse HEAD)"
      run_examples "$PWD/_deps/fovea-build/bin/fovea"
      cmake --install . --prefix installed >/dev/null
      test -e installed/lib*/libfovea.so
      ;;
    headers)
      find "$work/package/include" -name '*.h' -print0 | xargs -0 -n 1 -P "${FOVEA_JOBS:-$(nproc)}" clang++ -std=c++20 -fsyntax-only -x c++-header \
        -Wno-pragma-once-outside-header -I"$work/package/include" -isystem "$FOVEA_ENV"/include/opencv? -isystem "$FOVEA_ENV/include/torch/csrc/api/include"
      ;;
    *)
      echo "error: '$how' is not archive, gcc, release, git or headers" >&2
      exit 2
      ;;
  esac
  echo "examples: $how passed"
done
