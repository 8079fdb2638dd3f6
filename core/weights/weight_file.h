#pragma once

#include <map>
#include <string>

#include <fovea/core/base/cipher.h>
#include <fovea/core/base/files.h>
#include <fovea/core/model/tensors.h>

namespace fovea {

using Metadata = std::map<std::string, std::string>;

struct WeightFile {
  TensorMap tensors;
  Metadata metadata;
};

enum class FileKind { safetensors, torch_zip, torch_legacy, other };

/// Goes by content, not by name. What is known to be no model (an empty file, a web page, a Git LFS pointer) is an
/// InputError that says what it is.
FileKind identify_file(const InputFile& file);

/// Reads safetensors or a PyTorch state dict. Nothing in the file is ever run.
WeightFile read_weight_file(const Path& path, const Key& key = {});
WeightFile read_weight_file(const InputFile& file);

}  // namespace fovea
