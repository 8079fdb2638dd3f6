#pragma once

#include <fovea/core/model/decoder.h>
#include <fovea/models/detectnet/clustering.h>

namespace fovea {

/// `predict`'s outputs, under the names that DeepStream's built-in parser looks for.
inline constexpr const char* coverage_output = "output_cov/Sigmoid";  ///< [batch, classes, height / 16, width / 16]
inline constexpr const char* box_output = "output_bbox/BiasAdd";      ///< [batch, 4 * classes, height / 16, width / 16]

/// Clusters the boxes of the covered cells. `classes` has the options of each class.
std::unique_ptr<Decoder> make_grid_decoder(std::vector<ClusteringOptions> classes);

}  // namespace fovea
