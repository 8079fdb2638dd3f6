#pragma once

#include <memory>
#include <string>
#include <vector>

#include <fovea/core/model/weight_layout.h>
#include <fovea/core/ops/activation.h>

namespace fovea {

struct FeatureShape {
  int64_t channels = 0;
  int64_t stride = 0;  ///< input pixels per cell
};

/// The classifier that a backbone was published with, so that a whole published network loads.
struct ClassifierLayout {
  int64_t pooled_size = 1;  ///< the last feature map is averaged down to this many cells a side
  std::vector<int64_t> hidden_widths;
  Activation activation = Activation::relu;
  double dropout = 0;
  /// From "hidden.0", "hidden.1"... and "output" to every public name that they have.
  std::vector<Rename> aliases;
};

/// Images to feature maps, one for each stride. A subclass registers its layers under their public names and groups
/// them into stages.
class Backbone : public torch::nn::Module {
 public:
  struct Stage {
    std::vector<std::shared_ptr<Layer>> layers;
    FeatureShape output;
  };

  /// `images` is normalised. The maps are [batch, channels, height, width], finest first.
  std::vector<at::Tensor> forward(const at::Tensor& images);
  std::vector<FeatureShape> feature_shapes() const;

  /// The first `count` stages stop learning, and their batch norms use the stored statistics.
  void freeze_stages(int64_t count);
  /// The stages past `stride` keep their weights, but no longer shrink their input.
  void limit_stride(int64_t stride);

  /// For heads that read from inside a stage.
  const std::vector<Stage>& stages() const { return stages_; }

  const ClassifierLayout& classifier_layout() const { return classifier_; }
  const std::vector<Naming>& namings() const { return namings_; }

 protected:
  /// Appends a layer that is already registered. It opens a new stage where its output has a new stride.
  void add_to_stages(std::shared_ptr<Layer> layer, FeatureShape output);

  ClassifierLayout classifier_;
  std::vector<Naming> namings_;

 private:
  std::vector<Stage> stages_;
};

}  // namespace fovea
