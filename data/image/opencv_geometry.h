#pragma once

// OpenCV 5 has affine matrices and bounding rectangles in a module of their own.
#include <opencv2/imgproc.hpp>
#if CV_VERSION_MAJOR >= 5
#include <opencv2/geometry.hpp>
#endif
