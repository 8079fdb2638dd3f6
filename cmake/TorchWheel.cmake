# LibTorch from the PyTorch wheel in FOVEA_TORCH_WHEEL. The wheel's own CMake package insists on a CUDA toolkit of its
# exact version, though the wheels beside it have every header that Fovea needs.
set(wheel ${FOVEA_TORCH_WHEEL})
file(STRINGS ${wheel}/version.py Torch_VERSION REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+" Torch_VERSION "${Torch_VERSION}")
if(Torch_VERSION VERSION_LESS 2.10)
  message(FATAL_ERROR "${wheel} is PyTorch ${Torch_VERSION}, and Fovea needs 2.10 or later")
endif()

target_include_directories(fovea_torch SYSTEM INTERFACE ${wheel}/include ${wheel}/include/torch/csrc/api/include)
target_compile_definitions(fovea_torch INTERFACE FMT_HEADER_ONLY USE_DISTRIBUTED)
file(STRINGS ${wheel}/share/cmake/Caffe2/Caffe2Targets.cmake has_gloo REGEX USE_C10D_GLOO)
if(has_gloo)
  target_compile_definitions(fovea_torch INTERFACE USE_C10D_GLOO)
endif()

# A library that is linked only for the kernels that it registers must not be dropped.
target_link_options(fovea_torch INTERFACE LINKER:--no-as-needed LINKER:--allow-shlib-undefined)
target_link_libraries(fovea_torch INTERFACE ${wheel}/lib/libtorch_cpu.so ${wheel}/lib/libc10.so)
if(NOT EXISTS ${wheel}/lib/libtorch_cuda.so)
  return()
endif()

set(FOVEA_CUDA ON)
file(GLOB cuda_runtime ${wheel}/../nvidia/*/lib/libcudart.so.*)
target_link_libraries(fovea_cuda_toolkit INTERFACE ${wheel}/lib/libtorch_cuda.so ${wheel}/lib/libc10_cuda.so ${cuda_runtime})
if(NOT FOVEA_WHEEL)  # whose library must also load beside PyTorch's CPU build
  target_link_libraries(fovea_torch INTERFACE ${wheel}/lib/libtorch_cuda.so ${wheel}/lib/libc10_cuda.so ${cuda_runtime})
endif()

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES all-major)
  enable_language(CUDA)
else()
  message(WARNING "nvcc was not found, so the detectors will not run on a GPU; set CUDACXX to it")
endif()

# PyTorch's own headers come first. The others only supply those of CUDA's compiler, which it does not install.
file(GLOB torchs_headers ${wheel}/../nvidia/*/include)
file(GLOB other_headers ${wheel}/../triton/backends/nvidia/include /usr/local/cuda/include)
target_include_directories(fovea_cuda_toolkit SYSTEM INTERFACE ${torchs_headers} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
                                                               ${other_headers})
target_compile_definitions(fovea_cuda_toolkit INTERFACE USE_C10D_NCCL)
if(EXISTS ${wheel}/../nvidia/nccl/include/nccl.h)
  file(STRINGS ${wheel}/../nvidia/nccl/include/nccl.h torchs_nccl REGEX "^#define NCCL_VERSION_CODE")
  string(REGEX MATCH "[0-9]+" torchs_nccl "${torchs_nccl}")
  target_compile_definitions(fovea_cuda_toolkit INTERFACE FOVEA_TORCHS_NCCL=${torchs_nccl})
endif()
