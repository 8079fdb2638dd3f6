#pragma once

#include <fovea/core/model/data_summary.h>

namespace fovea {

/// Five sizes in the input's pixels, spread evenly in their logarithm over the objects' sizes, for maps with these
/// strides. An anchor of under 2.5 cells overlaps few objects enough to match them, so only the finest map has one.
std::vector<double> fitted_anchor_sizes(const DataSummary& data, const std::vector<double>& strides);

}  // namespace fovea
