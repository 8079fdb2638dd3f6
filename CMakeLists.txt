cmake_minimum_required(VERSION 3.25)
project(fovea VERSION 0.1.0 LANGUAGES C CXX)

option(FOVEA_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FOVEA_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/Torch.cmake)
include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(losses)
add_subdirectory(models)
add_subdirectory(core/io)
add_subdirectory(data)
add_subdirectory(tools)

if(FOVEA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
