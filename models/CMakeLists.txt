fovea_layer(models . backbones classification)
target_link_libraries(fovea_models PUBLIC fovea::core fovea::losses)
