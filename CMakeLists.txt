cmake_minimum_required(VERSION 3.25)
project(fovea VERSION 0.1.0 LANGUAGES C CXX)

option(FOVEA_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FOVEA_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)
option(FOVEA_CORE_ONLY "Build only the layers that need nothing but LibTorch" OFF)
set(FOVEA_TORCH_WHEEL "" CACHE PATH "The torch folder of a PyTorch wheel, to use its LibTorch")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/Torch.cmake)
include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(losses)
add_subdirectory(models)
if(NOT FOVEA_CORE_ONLY)
  add_subdirectory(core/io)
  add_subdirectory(data)
  add_subdirectory(tools)
endif()

if(FOVEA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
