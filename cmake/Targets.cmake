# What all of Fovea's targets share: the include folder, the flags and one precompiled header.

# The layers sit at the top of the source tree and are included as <fovea/core/...>.
set(FOVEA_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${FOVEA_INCLUDE_DIR}/fovea)
foreach(layer core data losses models tools tests)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${layer} ${FOVEA_INCLUDE_DIR}/fovea/${layer} SYMBOLIC)
endforeach()

function(fovea_set_flags target)
  target_compile_options(${target} PRIVATE -fPIC -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${FOVEA_WARNINGS_AS_ERRORS}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 gives these for sound code in its own std::string and std::vector.
    target_compile_options(${target} PRIVATE -Wno-stringop-overflow -Wno-maybe-uninitialized -Wno-array-bounds)
  endif()
  # LibTorch is built with NDEBUG, and the layout of some of its classes depends on that.
  target_compile_definitions(${target} PRIVATE NDEBUG $<$<BOOL:${FOVEA_WHEEL}>:FOVEA_WHEEL>)
  target_include_directories(${target} PUBLIC ${FOVEA_INCLUDE_DIR})
  target_link_libraries(${target} PUBLIC fovea_torch)
endfunction()

set(precompiled <torch/nn/module.h> <torch/types.h> <torch/utils.h> <torch/library.h>
                <torch/csrc/autograd/custom_function.h> <fmt/format.h> <fmt/ranges.h> <any> <condition_variable>
                <filesystem> <fstream> <future> <iostream> <map> <ranges> <regex> <set> <span> <thread>)
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(fovea_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
fovea_set_flags(fovea_precompiled)
target_precompile_headers(fovea_precompiled PRIVATE ${precompiled})
# The header holds this build's absolute paths, so it is never cached, and ccache hashes this summary in its place.
set_target_properties(fovea_precompiled PROPERTIES CXX_COMPILER_LAUNCHER "")
foreach(suffix pch gch)
  file(CONFIGURE OUTPUT CMakeFiles/fovea_precompiled.dir/cmake_pch.hxx.${suffix}.sum
       CONTENT "${Torch_DIR} ${Torch_VERSION} ${precompiled}\n")
endforeach()

function(fovea_configure target)
  fovea_set_flags(${target})
  target_precompile_headers(${target} REUSE_FROM fovea_precompiled)
endfunction()

# fovea_layer(NAME folder...) makes fovea::NAME of the sources that lie directly in those folders.
function(fovea_layer name)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(fovea_${name} STATIC ${sources})
  add_library(fovea::${name} ALIAS fovea_${name})
  target_compile_features(fovea_${name} PUBLIC cxx_std_20)
  fovea_configure(fovea_${name})
endfunction()

# fovea_messages(NAME file.proto...)
function(fovea_messages name)
  if(NOT TARGET protobuf::libprotobuf)
    find_package(Protobuf CONFIG QUIET)
  endif()
  if(NOT TARGET protobuf::libprotobuf)
    find_package(Protobuf MODULE REQUIRED)
  endif()
  add_library(${name} STATIC ${ARGN})
  protobuf_generate(TARGET ${name} APPEND_PATH PROTOC_OUT_DIR ${CMAKE_CURRENT_BINARY_DIR})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(${name} PRIVATE NDEBUG)
  target_include_directories(${name} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf$<$<BOOL:${FOVEA_WHEEL}>:-lite>)

  # PyTorch's own builds bring the headers of an old protobuf, which must not be found first.
  get_target_property(folders protobuf::libprotobuf INTERFACE_INCLUDE_DIRECTORIES)
  list(GET folders 0 folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/protobuf)
  file(CREATE_LINK ${folder}/google ${PROJECT_BINARY_DIR}/protobuf/google SYMBOLIC)
  target_include_directories(${name} INTERFACE ${PROJECT_BINARY_DIR}/protobuf)
endfunction()

function(fovea_program name)
  add_executable(${name} ${ARGN})
  fovea_configure(${name})
endfunction()
