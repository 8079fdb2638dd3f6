#pragma once

#include <array>

#include <fovea/models/backbone_kind.h>

namespace fovea {

/// ConvNeXt (Liu et al., 2022), without the second version's response norm.
class ConvNextKind : public BackboneKind {
 public:
  /// `width` is the first stage's, and doubles in each further one.
  ConvNextKind(int64_t width, const std::array<int, 4>& depths) : width_(width), depths_(depths) {}

  void declare(Fields& fields) override;
  bool has_drop_path() const override { return true; }
  std::shared_ptr<Backbone> make(const ModelOptions& options) const override;

 private:
  int64_t width_;
  std::array<int, 4> depths_;
  double layer_norm_eps_ = 1e-6;
};

}  // namespace fovea
