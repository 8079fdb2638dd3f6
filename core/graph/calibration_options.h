#pragma once

#include <string>
#include <vector>

namespace fovea {

/// How the range that INT8 covers is chosen from a tensor's magnitudes.
enum class CalibrationMethod { entropy, percentile, max };
inline std::vector<std::string> choice_names(CalibrationMethod) { return {"entropy", "percentile", "max"}; }

struct CalibrationOptions {
  CalibrationMethod method = CalibrationMethod::percentile;
  double percentile = 99.999;
};

}  // namespace fovea
