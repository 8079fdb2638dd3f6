#pragma once

#include <memory>
#include <string>
#include <vector>

#include <fovea/core/model/layered.h>
#include <fovea/core/model/taps.h>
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

/// Places inside a stage that published detectors read, instead of the stage's end.
enum class FeatureTap {
  before_pooling,  ///< each map is taken before the pooling that ends its stage, and so has half the stride
  last_expansion,  ///< the last map but one is the widened input of the last stage's first block
  every_patch      ///< no map is coarser than a transformer's patches
};

/// Images to feature maps, and to an embedding for classifiers. Heads use only the virtual functions, so any backbone
/// fits any head whose strides it can give.
///
/// A subclass registers its layers under their public names. If they run in a row, it gives them to `add_to_stages`,
/// and needs nothing else. Otherwise it overrides `forward` and `feature_shapes`, and whichever others it can offer.
class Backbone : public torch::nn::Module, public experimental::Layered {
 public:
  struct Stage {
    std::vector<std::shared_ptr<Layer>> layers;
    FeatureShape output;
  };

  /// `images` is normalised. The maps are [batch, channels, height, width], finest first. For distillation,
  /// an override passes them to `offer_maps`, as does one of `embedding`.
  virtual std::vector<at::Tensor> forward(const at::Tensor& images);
  /// Of each of those maps. The strides may be any that do not fall.
  virtual std::vector<FeatureShape> feature_shapes() const;

  /// [batch, embedding_width()], such as a class token. This one averages the last map.
  virtual at::Tensor embedding(const at::Tensor& images);
  virtual int64_t embedding_width() const;

  /// The first `count` stages stop learning, and their batch norms use the stored statistics.
  virtual void freeze_stages(int64_t count);
  /// For `train.optimizer.layer_decay`. This one gives its stages.
  std::vector<std::vector<at::Tensor>> parameters_by_layer() const override;
  /// The stages past `stride` keep their weights, but no longer shrink their input. Throws InputError where it cannot
  /// stop there. This one changes the strides of the Conv2d and MaxPool layers in its stages.
  virtual void limit_stride(int64_t stride);
  /// Makes `forward` and `feature_shapes` follow `tap`. Returns false, with nothing changed, where it has no such
  /// place.
  virtual bool use_tap(FeatureTap /*tap*/) { return false; }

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

/// For a head that needs the last map at exactly `stride`. Throws InputError, starting with `reason`, where the
/// backbone cannot give that.
void set_output_stride(Backbone& backbone, int64_t stride, const std::string& reason);

}  // namespace fovea
