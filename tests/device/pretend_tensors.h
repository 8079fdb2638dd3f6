#pragma once

// What the simulated GPU and the shape-only device share. Linking it gives both their tensors, views and autocast.

#include <string>
#include <vector>

#include <ATen/ATen.h>

namespace fovea::test {

/// Those in lists too.
std::vector<at::Tensor> tensors_in(c10::ArrayRef<c10::IValue> values);

/// Whether CUDA's kernel has to read a result back, mostly for the size of its output.
bool waits_on_a_gpu(const std::string& name, const std::vector<at::Tensor>& arguments);

}  // namespace fovea::test
