fovea_layer(models . backbones classification segformer detection ssd detectnet rcnn)
target_link_libraries(fovea_models PUBLIC fovea::core fovea::losses)
