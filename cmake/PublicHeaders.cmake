# Sets FOVEA_PUBLIC_HEADERS, and writes <fovea/fovea.h>, which includes them all.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/public_headers.txt)
file(STRINGS cmake/public_headers.txt FOVEA_PUBLIC_HEADERS REGEX "^[^#]")
list(TRANSFORM FOVEA_PUBLIC_HEADERS REPLACE ".+" "#include <fovea/\\0>" OUTPUT_VARIABLE includes)
list(JOIN includes "\n" includes)
file(CONFIGURE OUTPUT ${FOVEA_INCLUDE_DIR}/fovea/fovea.h CONTENT "#pragma once\n\n${includes}\n")
