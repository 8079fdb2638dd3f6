#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fovea/core/spec/options.h>

namespace fovea {

enum class Outcome { finished, stopped_early, interrupted };

/// Where a run stands. The schedule, the position in the data and all randomness follow from `step`.
struct Progress {
  int64_t step = 0;  ///< optimiser steps done
  int64_t steps_per_epoch = 1;
  int64_t images_per_step = 1;  ///< over all ranks
  int64_t ranks = 1;
  int64_t validation_digest = 0;  ///< of the images that the scores are for
  std::optional<double> best_score;
  int64_t best_step = 0;
  std::optional<double> score_to_beat;  ///< the last one that early stopping counted as an improvement
  int64_t stale_validations = 0;
  bool validation_due = false;                            ///< a stop cut this step's validation short
  std::optional<int64_t> label_digest;                    ///< of the ground truth that the scores are for
  std::optional<std::vector<std::string>> fused_kernels;  ///< that the run uses on a GPU
  std::optional<int64_t> teaching_digest;                 ///< of the teacher's weights and the unlabelled images

  void declare(Fields& fields) {
    fields.add("step", step, "", at_least(0));
    fields.add("steps_per_epoch", steps_per_epoch, "", at_least(1));
    fields.add("images_per_step", images_per_step, "", at_least(1));
    fields.add("ranks", ranks, "", at_least(1));
    fields.add("validation_digest", validation_digest, "");
    fields.add("best_score", best_score, "");
    fields.add("best_step", best_step, "");
    fields.add("score_to_beat", score_to_beat, "");
    fields.add("stale_validations", stale_validations, "");
    fields.add("validation_due", validation_due, "");
    fields.add("label_digest", label_digest, "");
    fields.add("fused_kernels", fused_kernels, "");
    fields.add("teaching_digest", teaching_digest, "");
  }

  /// The epoch, from 1, that the latest step belongs to.
  int64_t epoch() const { return (step + steps_per_epoch - 1) / steps_per_epoch; }
};

}  // namespace fovea
