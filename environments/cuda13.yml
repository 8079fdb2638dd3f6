# What Fovea is built with for NVIDIA GPUs and CUDA 13. LibTorch brings cuDNN and NCCL.
channels:
  - conda-forge
dependencies:
  - libtorch=2.10.0=cuda130_mkl*
  - libopencv=4.13.0=headless*
  - onnxruntime-cpp=1.24.2=*cpu
  - libprotobuf=6.33
  - yaml-cpp=0.8
  - fmt=12.1
  - libjpeg-turbo=3.2
  - libpng=1.6
  - libcrc32c=1.1
  - libcurl=8
  - cli11=2.7
  - gtest=1.18
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - cuda-version=13.0
  - gxx_linux-64=14
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvrtc-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - libcusparse-dev
  - libcusolver-dev
  - libcurand-dev
  - libcufft-dev
