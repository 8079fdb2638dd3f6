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

set(libraries torch_cpu c10)
if(EXISTS ${wheel}/lib/libtorch_cuda.so)
  set(FOVEA_CUDA ON)
  list(APPEND libraries torch_cuda c10_cuda)
  file(GLOB cuda_headers ${wheel}/../nvidia/*/include ${wheel}/../triton/backends/nvidia/include /usr/local/cuda/include)
  target_include_directories(fovea_cuda_toolkit SYSTEM INTERFACE ${cuda_headers})
  target_compile_definitions(fovea_cuda_toolkit INTERFACE USE_C10D_NCCL)
endif()
list(TRANSFORM libraries REPLACE ".+" "${wheel}/lib/lib\\0.so")
# A library that is linked only for the kernels that it registers must not be dropped.
target_link_options(fovea_torch INTERFACE LINKER:--no-as-needed LINKER:--allow-shlib-undefined)
target_link_libraries(fovea_torch INTERFACE ${libraries})
