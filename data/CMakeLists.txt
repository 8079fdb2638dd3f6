find_package(OpenCV REQUIRED COMPONENTS core imgproc imgcodecs)
find_package(libjpeg-turbo 3 REQUIRED)
find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)
# FindPNG insists on zlib's headers, which using libpng does not need.
find_path(PNG_HEADERS png.h REQUIRED)
find_library(PNG_LIBRARY png REQUIRED)

find_package(Crc32c REQUIRED)

fovea_messages(fovea_example formats/fovea_example.proto)
fovea_layer(data . image formats transforms)
target_link_libraries(fovea_data PUBLIC fovea::core opencv_core opencv_imgproc opencv_imgcodecs
                      PRIVATE libjpeg-turbo::jpeg ${PNG_LIBRARY} pugixml::pugixml simdjson::simdjson fovea_example
                              Crc32c::crc32c)
target_include_directories(fovea_data SYSTEM PRIVATE ${PNG_HEADERS})
