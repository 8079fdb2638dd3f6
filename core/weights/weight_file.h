#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include <fovea/core/base/files.h>
#include <fovea/core/base/key.h>
#include <fovea/core/model/tensors.h>

namespace fovea {

using Metadata = std::map<std::string, std::string>;

/// For each tensor that pruning has cut: its shape as the network's options make it, and as it is.
using PrunedShapes = std::map<std::string, std::array<std::vector<int64_t>, 2>>;

struct WeightFile {
  TensorMap tensors;
  Metadata metadata;
};

/// Reads safetensors, the index of sharded ones, or a PyTorch state dict. Nothing in the file is ever run.
WeightFile read_weight_file(const Path& path, const Key& key = {});

}  // namespace fovea
