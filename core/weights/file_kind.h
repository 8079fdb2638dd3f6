#pragma once

#include <fovea/core/base/file_handles.h>
#include <fovea/core/weights/weight_file.h>

namespace fovea {

enum class FileKind { safetensors, torch_zip, torch_legacy, other };

/// Goes by content, not by name. What is known to be no model (an empty file, a web page, a Git LFS pointer) is an
/// InputError that says what it is.
FileKind identify_file(const InputFile& file);

WeightFile read_weight_file(const InputFile& file);

}  // namespace fovea
