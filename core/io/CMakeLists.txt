find_package(yaml-cpp REQUIRED)
find_package(CURL REQUIRED)
find_package(Crc32c REQUIRED)
find_package(onnxruntime REQUIRED)

add_library(fovea_messages STATIC onnx/fovea_onnx.proto fovea_events.proto)
protobuf_generate(TARGET fovea_messages APPEND_PATH PROTOC_OUT_DIR ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(fovea_messages PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(fovea_messages PRIVATE NDEBUG)
target_include_directories(fovea_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fovea_messages PUBLIC protobuf::libprotobuf)

find_path(ONNXRUNTIME_HEADERS onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)

fovea_layer(io . onnx)
target_include_directories(fovea_io SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS})
target_link_libraries(fovea_io PUBLIC fovea::core
                      PRIVATE fovea_messages yaml-cpp::yaml-cpp CURL::libcurl Crc32c::crc32c onnxruntime::onnxruntime)
