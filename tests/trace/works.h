#pragma once

#include <string>
#include <vector>

#include <fovea/tests/trace/shape_device.h>
#include <fovea/tools/spec/spec.h>

namespace fovea::test {

struct WorkTrace {
  std::string input;  ///< its shape, in words
  Trace step;         ///< without the optimiser
  CostByOperator optimizer;
};

/// Something that a GPU does for one batch.
struct Work {
  std::string name;
  /// `overrides` change its spec.
  std::function<WorkTrace(const Overrides& overrides)> trace;
};

/// The training steps of the manual's table, a step of every other network, batch norm alone and SegFormer's
/// validation.
std::vector<Work> traced_works();

}  // namespace fovea::test
