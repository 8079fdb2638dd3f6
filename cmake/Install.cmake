# The installed package: the library, the programs, the public headers, and an archive of them.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Fovea's own files are found from wherever the package lies. Its dependencies are found beside them, or else where
# they were when it was built. The build tree has the same search path: one that CMake rewrites on installing is padded
# with empty entries, which stand for the working folder.
file(RELATIVE_PATH library_from_programs /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
set(search_path "$ORIGIN/${library_from_programs}")
foreach(prefix ${FOVEA_TORCH_WHEEL} ${CMAKE_PREFIX_PATH})
  cmake_path(IS_PREFIX CMAKE_SOURCE_DIR ${prefix} is_inside)
  if(is_inside)  # CMake adds only the folders outside the project
    list(APPEND search_path ${prefix}/lib)
  endif()
endforeach()
set_target_properties(${FOVEA_PROGRAMS} fovea_library PROPERTIES INSTALL_RPATH "${search_path}"
                      INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
cmake_path(SET library_folder NORMALIZE ${PROJECT_BINARY_DIR}/bin/${library_from_programs})
set_target_properties(fovea_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${library_folder})

# A project that builds Fovea as a part of itself installs just the library that its programs need.
install(TARGETS fovea_library EXPORT fovea INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

add_custom_target(programs DEPENDS ${FOVEA_PROGRAMS})
install(TARGETS ${FOVEA_PROGRAMS})
install(FILES ${FOVEA_INCLUDE_DIR}/fovea/fovea.h ${FOVEA_INCLUDE_DIR}/fovea/parts.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/fovea)
foreach(header ${FOVEA_PUBLIC_HEADERS})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/fovea/${folder})
endforeach()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fovea)
find_package(OpenCV REQUIRED COMPONENTS core)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" torch_release "${Torch_VERSION}")
set(FOVEA_BUILT_WITH "LibTorch ${torch_release} and OpenCV ${OpenCV_VERSION_MAJOR}.${OpenCV_VERSION_MINOR}")
configure_file(cmake/foveaConfig.cmake.in foveaConfig.cmake @ONLY)
write_basic_package_version_file(foveaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT fovea NAMESPACE fovea:: FILE foveaTargets.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/foveaConfig.cmake ${PROJECT_BINARY_DIR}/foveaConfigVersion.cmake cmake/Torch.cmake
              cmake/TorchWheel.cmake DESTINATION ${package_folder})
# A recipe that is trained in place leaves its results in a folder beside it.
install(DIRECTORY configs docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/fovea PATTERN runs EXCLUDE)
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/fovea)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME fovea-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
