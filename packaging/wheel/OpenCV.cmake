# The wheel's OpenCV: three static modules, with the codecs that are small.
macro(choose value)
  foreach(name ${ARGN})
    set(${name} ${value} CACHE STRING "")
  endforeach()
endmacro()

choose(Release CMAKE_BUILD_TYPE)
choose("-O2 -DNDEBUG" CMAKE_C_FLAGS_RELEASE CMAKE_CXX_FLAGS_RELEASE)
choose(lib CMAKE_INSTALL_LIBDIR)
choose(core,imgproc,imgcodecs BUILD_LIST)
choose(AVX2 CPU_DISPATCH)
choose(ON BUILD_TIFF BUILD_WEBP BUILD_OPENJPEG ENABLE_PIC)
# JPEG, PNG and zlib are the toolchain's, which Fovea calls too.
choose(OFF BUILD_JPEG BUILD_PNG BUILD_ZLIB)
choose(OFF BUILD_SHARED_LIBS BUILD_TESTS BUILD_PERF_TESTS BUILD_opencv_apps BUILD_JAVA CV_TRACE)
choose(OFF WITH_ADE WITH_EIGEN WITH_FLATBUFFERS WITH_IPP WITH_ITT WITH_LAPACK WITH_OPENCL WITH_PROTOBUF WITH_VA WITH_VA_INTEL)
choose(OFF WITH_AVIF WITH_JASPER WITH_JPEGXL WITH_OPENEXR WITH_FFMPEG WITH_GSTREAMER WITH_GTK WITH_V4L WITH_1394 WITH_OBSENSOR)
# Fovea's loader has threads of its own.
choose(OFF WITH_PTHREADS_PF PARALLEL_ENABLE_PLUGINS)
