#pragma once

#include <fovea/core/base/file_handles.h>
#include <fovea/core/weights/weight_file.h>

namespace fovea {

/// Throws InputError for a file that is cut short or inconsistent.
WeightFile read_safetensors(const InputFile& file);

/// Tensors may be on any device and in any memory format. The caller commits `file`.
void write_safetensors(const WeightFile& content, AtomicFile& file, const Key& key = {});

}  // namespace fovea
