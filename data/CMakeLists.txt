find_package(OpenCV REQUIRED COMPONENTS core imgproc imgcodecs)
find_package(libjpeg-turbo 3 REQUIRED)

fovea_layer(data . image formats transforms)
target_link_libraries(fovea_data PUBLIC fovea::core opencv_core opencv_imgproc opencv_imgcodecs
                      PRIVATE libjpeg-turbo::turbojpeg)
