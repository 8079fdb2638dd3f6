#pragma once

#include <array>
#include <optional>
#include <vector>

#include <fovea/core/spec/options.h>
#include <fovea/core/weights/hub_name.h>

namespace fovea::experimental {

struct DistillOptions {
  std::optional<WeightsSource> teacher;
  std::optional<double> logits;
  std::optional<double> features;
  double temperature = 2;
  std::optional<std::array<int, 2>> input_size;
  std::vector<Path> unlabeled;
  std::optional<int64_t> unlabeled_batch_size;

  void declare(Fields& fields);
};

}  // namespace fovea::experimental
