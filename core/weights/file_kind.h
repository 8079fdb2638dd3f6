#pragma once

#include <fovea/core/base/file_handles.h>
#include <fovea/core/weights/weight_file.h>

namespace fovea {

enum class FileKind { safetensors, torch_zip, torch_legacy, other };

/// Goes by content, not by name. What is known to be no model (an empty file, a web page, a Git LFS pointer) is an
/// InputError that says what it is.
FileKind identify_file(const InputFile& file);

/// Whether it is named as the index of sharded safetensors is.
inline bool is_shard_index(const Path& path) { return path.native().ends_with(".safetensors.index.json"); }
/// The files that such an index names. They lie beside it.
std::vector<Path> shards_in_index(const Path& index);

WeightFile read_weight_file(const InputFile& file);

}  // namespace fovea
