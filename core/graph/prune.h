#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fovea/core/model/predictor.h>
#include <fovea/core/spec/options.h>

namespace fovea {

/// What a layer's filter norms are divided by: the largest, or their L2 norm over their count.
enum class FilterNormalizer { max, l2 };
inline std::vector<std::string> choice_names(FilterNormalizer) { return {"max", "L2"}; }

/// How layers whose filters go together pool their norms.
enum class Equalization { largest, smallest, arithmetic_mean, geometric_mean };
inline std::vector<std::string> choice_names(Equalization) {
  return {"union", "intersection", "arithmetic_mean", "geometric_mean"};
}

struct PruneOptions {
  std::optional<double> keep;  ///< the share of the multiply-adds to keep, instead of a threshold
  double threshold = 0.1;      ///< filters whose normalised norm is above it stay
  int64_t granularity = 8;
  int64_t min_filters = 16;
  FilterNormalizer normalizer = FilterNormalizer::max;
  Equalization equalization = Equalization::largest;
  std::vector<std::string> excluded;  ///< modules' names, or patterns with `*`
  bool same_share = false;  ///< whether every group loses the same share under `keep`, as it does without images
};

struct PruneReport {
  struct Group {
    std::vector<std::string> layers;
    std::array<int64_t, 2> channels{};
  };
  // Each pair is before and after.
  std::array<int64_t, 2> parameters{};
  std::array<double, 2> multiply_adds{};
  std::vector<Group> groups;

  std::string describe() const;
};

/// Removes channels from a model on the CPU, in place; multiply-adds are for an image of this size. With `images`,
/// `options.keep` chooses by what each channel adds on them, and the kept channels take over what they can.
/// Throws InputError for a target that cannot be reached, and RunError where the model does not run on smaller weights.
PruneReport prune(Model& model, int64_t height, int64_t width, const PruneOptions& options,
                  const ImageFeed& images = {});

}  // namespace fovea
