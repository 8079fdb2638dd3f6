#pragma once

#include <string>
#include <vector>

namespace fovea {

enum class ExportPrecision { fp32, fp16, int8 };
inline std::vector<std::string> choice_names(ExportPrecision) { return {"fp32", "fp16", "int8"}; }

/// Of an export's input and outputs. `deepstream` is what DeepStream's parsers for TAO's networks read.
enum class Layout { fovea, deepstream };
inline std::vector<std::string> choice_names(Layout) { return {"fovea", "deepstream"}; }

}  // namespace fovea
