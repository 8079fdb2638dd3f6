#pragma once

#include <cstdint>
#include <string_view>

namespace fovea::libtorch {

/// zlib's CRC-32, continued from `so_far`.
uint32_t crc32_of(std::string_view bytes, uint32_t so_far);

}  // namespace fovea::libtorch
