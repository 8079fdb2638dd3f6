#pragma once

#include <string>
#include <vector>

#include <fovea/tests/trace/shape_device.h>

namespace fovea::test {

struct OperatorUse {
  std::string name;  ///< ends with "_" where it works in place
  std::vector<c10::IValue> arguments;
  std::vector<at::Tensor> read;
  std::vector<at::Tensor> written;
};

/// One kernel that reads each input and writes each output once, except where CUDA's is known to do otherwise.
Cost cost_of(const OperatorUse& use);

}  // namespace fovea::test
