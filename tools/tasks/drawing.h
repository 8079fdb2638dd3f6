#pragma once

#include <string>

#include <opencv2/core.hpp>

#include <fovea/core/model/class_table.h>

namespace fovea {

/// RGB. Neighbouring indices get distant colours.
cv::Scalar class_colour(int64_t index);

/// The class's name, or "class 3" where the font lacks its script.
std::string drawable_name(const ClassTable& classes, int64_t index);

/// With the score after it, unless that is exactly 1, as a label's is.
std::string scored_name(const ClassTable& classes, int64_t index, double score);

/// The size of the plate that `draw_caption` gives `text` in an image of the size `image`.
cv::Size caption_size(cv::Size image, const std::string& text);

/// Text on a coloured plate, sized for the image and kept inside it. Returns the plate.
cv::Rect draw_caption(cv::Mat& rgb, const std::string& text, cv::Point top_left, const cv::Scalar& plate);

}  // namespace fovea
