find_package(yaml-cpp REQUIRED)
find_package(CURL REQUIRED)
find_package(Crc32c REQUIRED)

fovea_messages(fovea_messages onnx/fovea_onnx.proto fovea_events.proto)

find_path(ONNXRUNTIME_HEADERS onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)

find_path(SODIUM_HEADERS sodium.h REQUIRED)
find_library(SODIUM_LIBRARY sodium REQUIRED)

fovea_layer(io . onnx)
target_include_directories(fovea_io SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS} ${SODIUM_HEADERS} ${CURL_INCLUDE_DIRS})
target_link_libraries(fovea_io PUBLIC fovea::core
                      PRIVATE fovea_messages ${YAML_CPP_LIBRARIES} Crc32c::crc32c ${SODIUM_LIBRARY})
target_compile_definitions(fovea_io PRIVATE CURL_DISABLE_DEPRECATION)
if(FOVEA_WHEEL)
  # It opens these two when they are first needed.
  set_source_files_properties(onnx/runtime.cpp PROPERTIES COMPILE_DEFINITIONS ORT_API_MANUAL_INIT)
else()
  target_link_libraries(fovea_io PRIVATE CURL::libcurl ${ONNXRUNTIME_LIBRARY})
endif()
