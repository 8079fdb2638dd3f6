# Every folder, so that a new network needs no line here.
fovea_layer(models . *)
target_link_libraries(fovea_models PUBLIC fovea::core fovea::losses)
if(TARGET fovea_cuda_kernels)
  target_link_libraries(fovea_models PRIVATE fovea_cuda_kernels)
  target_compile_definitions(fovea_models PRIVATE FOVEA_CUDA_KERNELS)
endif()
