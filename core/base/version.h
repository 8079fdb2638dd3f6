#pragma once

#include <string_view>

namespace fovea {

std::string_view version();

}  // namespace fovea
