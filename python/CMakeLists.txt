# The C functions that `fovea.load` calls. Only the wheel has them; other builds give the linter their flags.
add_library(fovea_python OBJECT EXCLUDE_FROM_ALL native/predictor.cpp)
fovea_configure(fovea_python)
target_link_libraries(fovea_python PRIVATE fovea::tools)
