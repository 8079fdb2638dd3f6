#pragma once

#include <fovea/core/objects/annotation.h>
#include <fovea/models/detectnet/options.h>

namespace fovea {

using experimental::ClusterAlgorithm;
using experimental::ClusteringOptions;
using experimental::ClusterScore;

/// Each cell's cluster, numbered from 0 as scikit-learn numbers them, or -1 for noise. The distance is 1 - IoU, and a
/// cell weighs its score.
std::vector<int> dbscan(const std::vector<Detection>& cells, double eps, double min_samples);

/// One class's objects, from the boxes and coverages of its cells.
std::vector<Detection> cluster(const std::vector<Detection>& cells, const ClusteringOptions& options);

}  // namespace fovea
