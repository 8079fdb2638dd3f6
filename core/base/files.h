#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace fovea {

using Path = std::filesystem::path;

std::string read_file(const Path& path);
/// Throws InputError, before reading it, for a file of over `max_bytes`; `what` is "an image" or the like.
std::string read_file(const Path& path, size_t max_bytes, std::string_view what);

/// Replaces `path` atomically, making its folder if need be.
void write_file(const Path& path, std::string_view bytes);
/// Expands a leading `~`, and joins a relative path to `base`.
Path resolve_path(std::string_view written, const Path& base);

}  // namespace fovea
