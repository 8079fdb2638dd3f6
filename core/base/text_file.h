#pragma once

#include <fovea/core/base/files.h>

namespace fovea {

/// The text as UTF-8. A file with a UTF-16 byte-order mark, as PowerShell and Excel write, is converted.
/// Throws InputError for a binary file, and for one of over `max_bytes`; `what` is "a spec" or the like.
std::string read_text_file(const Path& path, size_t max_bytes, std::string_view what);

}  // namespace fovea
