#pragma once

#include <fovea/core/model/weight_layout.h>
#include <fovea/models/backbone_kind.h>

namespace fovea {

struct TransformerShape {
  int64_t width = 0;
  int64_t depth = 0;
  /// Patches of 14 in place of 16, a learnt scale on each branch, and the patches' mean beside the class token.
  bool is_dinov2 = false;
};

/// ViT (Dosovitskiy et al., 2021) and DINOv2 (Oquab et al., 2023). The options are those in which published weights
/// differ.
class VisionTransformerKind : public BackboneKind {
 public:
  explicit VisionTransformerKind(const TransformerShape& its_shape)
      : shape(its_shape), position_grid(its_shape.is_dinov2 ? 37 : 14) {}

  void declare(Fields& fields) override;
  bool has_drop_path() const override { return true; }
  std::shared_ptr<Backbone> make(const ModelOptions& options) const override;

  TransformerShape shape;
  int64_t position_grid;
  bool antialias_positions = false;
  double layer_norm_eps = 1e-6;
};

std::vector<Naming> vision_transformer_namings(const TransformerShape& shape);

}  // namespace fovea
