# What Fovea is built, tested and linted with on a machine without a GPU.
channels:
  - conda-forge
dependencies:
  - libtorch=2.10.0=cpu_mkl*
  - libopencv=4.13.0=headless*
  - onnxruntime-cpp=1.24.2=*cpu
  - libprotobuf=6.33
  - yaml-cpp=0.8
  - fmt=12.1
  - pugixml=1.15
  - simdjson=4.6
  - nlohmann_json=3.12
  - libjpeg-turbo=3.2
  - libpng=1.6
  - libcrc32c=1.1
  - libcurl=8
  - libsodium=1.0
  - cli11=2.7
  - gtest=1.17
  - rapidcheck=2023.4
  - clangxx=22.1
  - clang-tools=22.1
  - lld=22.1
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - shellcheck=0.11
  - ruff=0.16
  - mypy=2
