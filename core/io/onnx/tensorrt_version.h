#pragma once

#include <string>
#include <vector>

namespace fovea {

/// The releases whose operators, limits and trtexec flags differ for Fovea.
enum class TensorRt { v8_5, v8_6, v10, v11 };
inline std::vector<std::string> choice_names(TensorRt) { return {"8.5", "8.6", "10", "11"}; }

}  // namespace fovea
