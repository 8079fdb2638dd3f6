#pragma once

#include <opencv2/core.hpp>

#include <fovea/core/model/data_summary.h>
#include <fovea/core/spec/spec_draft.h>

namespace fovea {

/// From 12 to 30, so that about `images_seen` images are trained on.
void suggest_epochs(const DataSummary& data, int64_t images_seen, SpecDraft& draft);

/// For a task whose validation is slow beside a short epoch.
void suggest_rare_validation(const DataSummary& data, SpecDraft& draft);

/// In the images' proportions, with about that mean side, and sides that are multiples of `multiple`. Returns it.
cv::Size2d suggest_input_size(const DataSummary& data, double mean_side, int multiple, const std::string& comment,
                              SpecDraft& draft);

}  // namespace fovea
