# rattler-build build --recipe packaging/conda --channel conda-forge
context:
  version: 0.1.0

package:
  name: fovea
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  script:
    - cmake -S . -B build/conda -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=$PREFIX -DCMAKE_PREFIX_PATH=$PREFIX
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O2 -DFOVEA_TESTS=OFF
    - cmake --build build/conda --parallel $CPU_COUNT
    - cmake --install build/conda

requirements:
  build:
    - gcc_linux-64 14.*
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.28.*
    - cmake
    - ninja
  host:
    - libtorch 2.10.* cpu_mkl*
    - libopencv 4.13.* headless*
    - onnxruntime-cpp 1.24.* *cpu
    - libprotobuf
    - libabseil
    - yaml-cpp
    - fmt
    - pugixml
    - simdjson
    - nlohmann_json
    - libjpeg-turbo
    - libpng
    - libtiff
    - libutf8proc
    - libiconv
    - libcrc32c
    - libcurl
    - libsodium
    - cli11
  run:
    - ${{ pin_compatible("onnxruntime-cpp", upper_bound="x.x.x") }}
  run_exports:
    - ${{ pin_subpackage("fovea", upper_bound="x.x") }}

tests:
  - script:
      - fovea info
      - fovea demo -r demo
  - package_contents:
      files:
        - include/fovea/tools/workflows/train.h
        - lib/cmake/fovea/foveaConfig.cmake

about:
  summary: Trains, evaluates and exports computer-vision networks in C++ on LibTorch
  license: Apache-2.0
  license_file: LICENSE
