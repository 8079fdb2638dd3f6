# Defines fovea_torch: LibTorch, and the fmt that its headers use. Where LibTorch has CUDA, it also sets FOVEA_CUDA and
# defines fovea_cuda_toolkit, the headers of CUDA and NCCL.
add_library(fovea_torch INTERFACE)
add_library(fovea_cuda_toolkit INTERFACE)
find_package(Threads REQUIRED)
target_link_libraries(fovea_torch INTERFACE Threads::Threads)

if(FOVEA_TORCH_WHEEL)
  include(${CMAKE_CURRENT_LIST_DIR}/TorchWheel.cmake)
  return()
endif()

find_package(Protobuf CONFIG QUIET)  # conda-forge's LibTorch needs it found first
# LibTorch's package looks for a static profiler library that it does not ship, and warns unless this is set.
set(kineto_LIBRARY ${CMAKE_DL_LIBS} CACHE INTERNAL "")
find_package(Torch 2.10 REQUIRED)
find_package(fmt REQUIRED)
target_link_libraries(fovea_torch INTERFACE torch fmt::fmt)
if(TARGET torch_cuda)
  set(FOVEA_CUDA ON)
  target_compile_definitions(fovea_cuda_toolkit INTERFACE USE_C10D_NCCL)
  target_link_libraries(fovea_cuda_toolkit INTERFACE CUDA::toolkit)
endif()
