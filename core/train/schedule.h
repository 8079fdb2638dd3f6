#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fovea/core/spec/options.h>

namespace fovea {

enum class ScheduleType { cosine, step, polynomial, soft_start, constant, exponential };
inline std::vector<std::string> choice_names(ScheduleType) {
  return {"cosine", "step", "polynomial", "soft_start", "constant", "exponential"};
}

struct ScheduleOptions {
  ScheduleType type = ScheduleType::cosine;
  std::optional<int64_t> warmup_steps;
  std::optional<double> warmup_fraction;
  double warmup_factor = 0.01;
  std::optional<double> min_factor;
  std::vector<double> milestones{0.7, 0.9};
  double gamma = 0.1;
  std::vector<double> factors;
  double power = 1;
  double soft_start = 0.1;
  double annealing = 0.7;
  double decay_interval = 1;
  bool decay_spans_run = false;

  void declare(Fields& fields);
};

/// What multiplies the learning rate in step `step`, counted from 0, of `total_steps`. It has no state, so a resumed
/// run needs only the step.
double rate_factor(const ScheduleOptions& options, int64_t step, int64_t total_steps);

}  // namespace fovea
