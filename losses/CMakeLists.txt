fovea_layer(losses .)
target_link_libraries(fovea_losses PUBLIC fovea::core)
