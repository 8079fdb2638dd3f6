# The kit's programs. They are linked to the wheel's own library, so that they test the file that users get.
find_package(GTest CONFIG REQUIRED)
find_package(OpenCV REQUIRED COMPONENTS core)

add_library(fovea_kit_support STATIC ../support/support.cpp)
fovea_configure(fovea_kit_support)
target_link_libraries(fovea_kit_support PUBLIC fovea::fovea GTest::gtest)

add_library(fovea_cuda_test_device OBJECT ../device/cuda/present.cpp)
fovea_set_flags(fovea_cuda_test_device)
target_link_libraries(fovea_cuda_test_device PRIVATE fovea_cuda_toolkit)

file(GLOB device_tests CONFIGURE_DEPENDS ../device/*.cpp)
fovea_program(device_tests ${device_tests} ../support/main.cpp $<TARGET_OBJECTS:fovea_cuda_test_device>)
# Not CUDA's runtime itself, which only PyTorch's libraries know where to find.
target_link_libraries(device_tests PRIVATE fovea_kit_support ${FOVEA_TORCH_WHEEL}/lib/libtorch_cuda.so
                                           ${FOVEA_TORCH_WHEEL}/lib/libc10_cuda.so)

fovea_program(fovea-kit kit.cpp speed.cpp kernel_profile.cpp)
target_link_libraries(fovea-kit PRIVATE fovea_kit_support opencv_core)

set_target_properties(device_tests fovea-kit PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS device_tests fovea-kit DESTINATION bin COMPONENT kit EXCLUDE_FROM_ALL)
install(IMPORTED_RUNTIME_ARTIFACTS GTest::gtest LIBRARY DESTINATION bin COMPONENT kit EXCLUDE_FROM_ALL)
