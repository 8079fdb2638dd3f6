# What the wheel is compiled with, and the small libraries that are copied into it. Its PyTorch comes from pip, and
# packaging/wheel/toolchain.py builds its OpenCV. The pins keep to glibc 2.28 and GCC 12's libstdc++, and to the ONNX
# Runtime API that Python 3.10 can still have.
channels:
  - conda-forge
dependencies:
  - clangxx=22.1
  - lld=22.1
  - gxx_impl_linux-64=12.4
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - cuda-version=13.0
  - cuda-nvcc-impl
  - cuda-cudart-static
  - onnxruntime-cpp ==1.20.1 *cpu
  - libcurl=8
  - libprotobuf=3.21.12
  - yaml-cpp=0.8
  - pugixml=1.15
  - simdjson=4.6
  - nlohmann_json=3.12
  - libjpeg-turbo=3.2
  - libpng=1.6
  - libutf8proc=2.11
  - libiconv=1
  - zlib=1
  - libcrc32c=1.1
  - libsodium=1.0
  - cli11=2.7
  - gtest=1.14
