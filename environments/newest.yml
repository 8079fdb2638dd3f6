# The newest LibTorch and OpenCV, which `./run newest` tests.
channels:
  - conda-forge
dependencies:
  - libtorch=2.14=cpu_mkl*
  - libopencv=5.0
  - onnxruntime-cpp=1.24.2=*cpu
  - libprotobuf
  - yaml-cpp=0.8
  - fmt
  - pugixml=1.15
  - simdjson=4.6
  - nlohmann_json=3.12
  - libjpeg-turbo=3.2
  - libpng=1.6
  - libtiff=4.7
  - libutf8proc=2.11
  - libiconv=1
  - libcrc32c=1.1
  - libcurl=8
  - libsodium=1.0
  - cli11=2.7
  - gtest=1.17
  - rapidcheck=2023.4
  - clangxx=22.1
  - lld=22.1
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
