find_package(CLI11 REQUIRED)
find_package(OpenCV REQUIRED COMPONENTS videoio)

fovea_layer(tools spec tasks report deploy tao workflows cli)
target_link_libraries(fovea_tools PUBLIC fovea::data fovea::models fovea::io PRIVATE CLI11::CLI11 opencv_videoio)
add_library(fovea::fovea ALIAS fovea_tools)

set(CMAKE_ENABLE_EXPORTS ON)  # so that a backtrace has names
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
fovea_program(fovea programs/fovea.cpp)
target_link_libraries(fovea PRIVATE fovea::fovea)
add_custom_target(programs DEPENDS fovea)
foreach(command train evaluate export)
  fovea_program(fovea-${command} programs/single_command.cpp)
  target_compile_definitions(fovea-${command} PRIVATE FOVEA_COMMAND="${command}")
  target_link_libraries(fovea-${command} PRIVATE fovea::fovea)
  add_dependencies(programs fovea-${command})
endforeach()
