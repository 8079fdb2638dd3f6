#pragma once

#include <string>

#include <fovea/core/base/cipher.h>
#include <fovea/core/base/files.h>
#include <fovea/core/device/cuda_facts.h>

namespace fovea {

/// Versions, CPUs, the driver, and each GPU with the reason why it cannot be used, if there is one.
std::string describe_machine(const CudaFacts& facts);

/// What a checkpoint, an export, a TensorRT engine or any other weight file holds.
std::string describe_model_file(const Path& path, const Key& key = {});

}  // namespace fovea
