#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fovea {

/// Line breaks and spaces are skipped. Nothing where `text` is not Base64.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace fovea
