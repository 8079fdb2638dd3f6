#pragma once

#include <opencv2/core.hpp>

#include <fovea/core/model/data_summary.h>
#include <fovea/core/spec/spec_draft.h>

namespace fovea {

/// In the images' proportions, with about that mean side, and sides that are multiples of `multiple`. Returns it.
cv::Size2d suggest_input_size(const DataSummary& data, double mean_side, int multiple, const std::string& comment,
                              SpecDraft& draft);

}  // namespace fovea
