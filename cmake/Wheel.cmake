# The files of the wheel's package `fovea`: bin/ with the programs, and lib/ with the library and its CUDA part.
if(NOT TARGET fovea_cuda_kernels)
  message(FATAL_ERROR "The wheel serves GPUs too, so it is built with PyTorch's CUDA build; ${FOVEA_TORCH_WHEEL} is none")
endif()

target_sources(fovea_library PRIVATE $<TARGET_OBJECTS:fovea_python>)
# A wheel holds no symbolic links, so the library has one name.
set_property(TARGET fovea_library PROPERTY VERSION)
set_property(TARGET fovea_library PROPERTY SOVERSION)
# Its OpenCV and its CUDA runtime stay hidden from those that Python may load beside it.
target_link_options(fovea_library PRIVATE LINKER:--exclude-libs,ALL)

add_library(fovea_cuda_plugin MODULE $<TARGET_OBJECTS:fovea_cuda>)
set_target_properties(fovea_cuda_plugin PROPERTIES OUTPUT_NAME fovea_cuda)
target_link_libraries(fovea_cuda_plugin PRIVATE fovea_library fovea_cuda_toolkit)

# With PyTorch installed beside them, the programs also start without Python.
set_target_properties(${FOVEA_PROGRAMS} fovea_library fovea_cuda_plugin PROPERTIES
                      INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../../torch/lib")
install(TARGETS ${FOVEA_PROGRAMS} DESTINATION fovea/bin)
install(TARGETS fovea_library fovea_cuda_plugin DESTINATION fovea/lib)
install(DIRECTORY configs docs DESTINATION fovea PATTERN runs EXCLUDE)
install(FILES packaging/wheel/NOTICE.md DESTINATION fovea)
foreach(package cli11 cuda-cudart-static_linux-64 libcrc32c libiconv libjpeg-turbo libpng libprotobuf libsodium libutf8proc
                nlohmann_json pugixml simdjson yaml-cpp)
  install(DIRECTORY $ENV{FOVEA_WHEEL_TOOLCHAIN}/licenses/${package} DESTINATION fovea/licenses)
endforeach()
install(DIRECTORY ${OpenCV_DIR}/../../../share/licenses/ DESTINATION fovea/licenses)

if(FOVEA_GPU_KIT)
  add_subdirectory(tests/gpu_kit)
endif()
