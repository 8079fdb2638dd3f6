#pragma once

#include <memory>

#include <fovea/core/base/registry.h>
#include <fovea/models/model_options.h>

namespace fovea {

class Backbone;

/// A kind of backbone together with its options. It is to a Backbone what a Network is to a Model.
class BackboneKind {
 public:
  virtual ~BackboneKind() = default;

  /// Its own keys, under `model.backbone_options`.
  virtual void declare(Fields&) {}
  /// Whether it follows `model.drop_path`, which is refused otherwise.
  virtual bool has_drop_path() const { return false; }
  /// With fresh weights. `make_backbone` then freezes it and sets its batch norms' eps.
  virtual std::shared_ptr<Backbone> make(const ModelOptions& options) const = 0;
};

/// The table of backbones, by `model.backbone`. A program adds its own before it reads a spec.
Registry<BackboneKind>& backbones();

/// The kind that `options` names, with `options.backbone_options` read into it.
std::shared_ptr<BackboneKind> read_backbone_kind(const ModelOptions& options);

}  // namespace fovea
