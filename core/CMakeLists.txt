find_package(nlohmann_json 3.11 REQUIRED)

fovea_layer(core base torch spec objects model cpu ops weights metrics graph compress device distributed train)
target_link_libraries(fovea_core PRIVATE ${CMAKE_DL_LIBS} nlohmann_json::nlohmann_json)
# The vectors of core/cpu never cross a call, so their calling convention does not matter.
target_compile_options(fovea_core PRIVATE -Wno-psabi)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS FOVEA_VERSION="${PROJECT_VERSION}")
set_source_files_properties(torch/gloo_backend.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/third_party)

# LibTorch's CRC header defines functions and macros, so it stays in a unit of its own.
set_source_files_properties(torch/crc32.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(ops/roi_align.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
endif()

if(FOVEA_CUDA)
  add_library(fovea_cuda OBJECT device/cuda/present.cpp)
  fovea_set_flags(fovea_cuda)
  target_link_libraries(fovea_cuda PRIVATE fovea_cuda_toolkit)
endif()
if(FOVEA_WHEEL)
  target_sources(fovea_core PRIVATE device/cuda/plugin.cpp)
elseif(FOVEA_CUDA)
  target_sources(fovea_core PRIVATE $<TARGET_OBJECTS:fovea_cuda>)
else()
  target_sources(fovea_core PRIVATE device/cuda/absent.cpp)
endif()

# A PyTorch wheel brings no nvcc, so that build may have to do without.
if(FOVEA_CUDA AND CMAKE_CUDA_COMPILER)
  file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cu ${PROJECT_SOURCE_DIR}/models/*/*.cu)
  add_library(fovea_cuda_kernels STATIC ${kernels})
  set_target_properties(fovea_cuda_kernels PROPERTIES CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  target_include_directories(fovea_cuda_kernels PRIVATE ${FOVEA_INCLUDE_DIR})
  target_link_libraries(fovea_core PRIVATE fovea_cuda_kernels)
  target_compile_definitions(fovea_core PRIVATE FOVEA_CUDA_KERNELS)
endif()
