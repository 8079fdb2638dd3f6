#pragma once

#include <fovea/core/base/files.h>
#include <fovea/core/model/tensors.h>

// Files written by torch.save. Nested dicts are flattened, so {"state_dict": {"a": t}} gives "state_dict.a". Anything
// else in the file is passed over: no function that it names is ever called.
namespace fovea {

/// PyTorch 1.6 and later.
TensorMap read_torch_zip(const Path& path);

/// Earlier versions, in which several of torchvision's published weights still are.
TensorMap read_torch_legacy(const Path& path);

}  // namespace fovea
