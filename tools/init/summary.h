#pragma once

#include <fovea/core/model/data_summary.h>
#include <fovea/data/dataset.h>

namespace fovea {

/// The images' size is the median of up to 200 of them, spread over all. Throws InputError where none can be read.
DataSummary summary_of(const Records& train);

}  // namespace fovea
