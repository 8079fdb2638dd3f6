# Defines fovea_torch: LibTorch, and the fmt that its headers use.
add_library(fovea_torch INTERFACE)
find_package(Threads REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(Torch 2.10 REQUIRED)
find_package(fmt REQUIRED)
target_link_libraries(fovea_torch INTERFACE torch fmt::fmt Threads::Threads)
