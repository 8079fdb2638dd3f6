#pragma once

#include <fovea/core/weights/weight_file.h>

namespace fovea {

inline constexpr const char* checksum_key = "fovea.crc32";

/// Eight hex digits: zlib's CRC-32 of every other metadata entry's key and value, and then of every tensor's name,
/// shape and bytes, each in the order of the names. It does not depend on how the file lays them out.
std::string checksum_of(const WeightFile& content);

/// Throws InputError where the file has a checksum that its content does not match.
void verify_checksum(const WeightFile& content, const Path& path);

}  // namespace fovea
