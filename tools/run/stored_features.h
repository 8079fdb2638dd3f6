#pragma once

#include <fovea/core/model/frozen_features.h>
#include <fovea/tools/run/job.h>

namespace fovea {

/// A split whose images have been replaced by a frozen model's features, in memory.
struct StoredFeatures {
  std::shared_ptr<const Dataset> dataset;
  Pipeline pipeline;  ///< makes batches of it
};

/// Whether the features of so many images take at most a gigabyte. Each rank keeps them all.
bool features_fit(Model& model, const InputFormat& input, size_t images, at::Device device);

/// Runs `images` through `pipeline` and `model`, in order and in batches of a fixed size, so that a resumed run gets
/// the same bits. It returns nothing, on all ranks, once the job is asked to stop.
std::optional<StoredFeatures> store_features(const std::shared_ptr<const Dataset>& images, const Pipeline& pipeline,
                                             const std::shared_ptr<Model>& model, const Spec& spec, const Job& job);

}  // namespace fovea
