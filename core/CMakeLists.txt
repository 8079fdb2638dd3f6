fovea_layer(core base spec model ops weights metrics graph device distributed train)
target_link_libraries(fovea_core PRIVATE ${CMAKE_DL_LIBS})
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS FOVEA_VERSION="${PROJECT_VERSION}")
set_source_files_properties(distributed/gloo_backend.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/third_party)

# A target of its own, so that CI can compile it without the rest.
if(FOVEA_CUDA)
  add_library(fovea_cuda OBJECT device/cuda/present.cpp)
  fovea_set_flags(fovea_cuda)
  target_link_libraries(fovea_cuda PRIVATE fovea_cuda_toolkit)
  target_sources(fovea_core PRIVATE $<TARGET_OBJECTS:fovea_cuda>)
else()
  target_sources(fovea_core PRIVATE device/cuda/absent.cpp)
endif()
