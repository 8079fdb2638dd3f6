#pragma once

#include <cstddef>
#include <cstdint>

namespace fovea::limits {

// What Fovea reads at most. Each is far above real data, and refused before memory is taken for it.

inline constexpr int64_t image_pixels = int64_t{1} << 28;  // 16384 x 16384
inline constexpr size_t image_bytes = (size_t{1} << 31) - 1;
inline constexpr size_t raw_image_bytes = size_t{4} << 30;  // all bands of a TIFF, decoded
inline constexpr size_t label_file_bytes = size_t{64} << 20;
inline constexpr size_t list_bytes = size_t{4} << 30;
inline constexpr size_t coco_bytes = (size_t{1} << 32) - 1;
inline constexpr size_t class_names = 100'000;

inline constexpr size_t spec_bytes = size_t{16} << 20;
inline constexpr int spec_depth = 32;
inline constexpr int spec_values = 200'000;
inline constexpr int json_depth = 64;

inline constexpr size_t weight_header_bytes = 100'000'000;
inline constexpr size_t pickle_values = 2'000'000;
inline constexpr size_t tensor_dimensions = 16;
/// A weight file's tensors may take this many times its size, since tied weights share their bytes.
inline constexpr size_t weight_expansion = 16;

}  // namespace fovea::limits
