fovea_layer(models . backbones classification segformer)
target_link_libraries(fovea_models PUBLIC fovea::core fovea::losses)
