# Defines fovea_torch: LibTorch, and the fmt that its headers use. Where LibTorch has CUDA, it also sets FOVEA_CUDA and
# defines fovea_cuda_toolkit, the headers of CUDA and NCCL. The installed package includes this file too.
include(CMakeFindDependencyMacro)
macro(fovea_needs)
  if(CMAKE_FIND_PACKAGE_NAME STREQUAL "fovea")
    find_dependency(${ARGV})
  else()
    find_package(${ARGV} REQUIRED)
  endif()
endmacro()

fovea_needs(Threads)
if(NOT FOVEA_TORCH_WHEEL)
  find_package(Protobuf CONFIG QUIET)  # conda-forge's LibTorch needs it found first
  # LibTorch's package looks for a static profiler library that it does not ship, and warns unless this is set.
  set(kineto_LIBRARY ${CMAKE_DL_LIBS} CACHE INTERNAL "")
  fovea_needs(Torch 2.10)
  # PyTorch's own builds bring fmt's headers, without its library.
  set(fovea_fmt "")
  if(NOT EXISTS ${TORCH_INSTALL_PREFIX}/include/fmt OR EXISTS ${TORCH_INSTALL_PREFIX}/lib/cmake/fmt)
    fovea_needs(fmt)
    set(fovea_fmt fmt::fmt)
  endif()
endif()

add_library(fovea_torch INTERFACE IMPORTED)
add_library(fovea_cuda_toolkit INTERFACE IMPORTED)
target_link_libraries(fovea_torch INTERFACE Threads::Threads)
# GNU ld wants the libraries that libfovea.so needs. One with a sysroot, such as conda-forge's, looks for them only
# there, and CMake does not name the compiler's own folders to it.
foreach(fovea_prefix ${TORCH_INSTALL_PREFIX} ${CMAKE_PREFIX_PATH})
  target_link_options(fovea_torch INTERFACE LINKER:-rpath-link=${fovea_prefix}/lib)
  # conda-forge's libraries need its C++ runtime, which is newer than the one that a system's compiler links.
  if(EXISTS ${fovea_prefix}/conda-meta AND EXISTS ${fovea_prefix}/lib/libstdc++.so.6)
    target_link_libraries(fovea_torch INTERFACE ${fovea_prefix}/lib/libstdc++.so.6)
  endif()
endforeach()
if(FOVEA_TORCH_WHEEL)
  include(${CMAKE_CURRENT_LIST_DIR}/TorchWheel.cmake)
  return()
endif()

target_link_libraries(fovea_torch INTERFACE torch ${fovea_fmt})
if(NOT fovea_fmt)
  target_compile_definitions(fovea_torch INTERFACE FMT_HEADER_ONLY)
endif()
if(TARGET torch_cuda)
  set(FOVEA_CUDA ON)
  target_compile_definitions(fovea_cuda_toolkit INTERFACE USE_C10D_NCCL)
  target_link_libraries(fovea_cuda_toolkit INTERFACE CUDA::toolkit)
endif()
