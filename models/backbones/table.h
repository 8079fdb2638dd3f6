#pragma once

#include <memory>
#include <string>
#include <vector>

#include <fovea/models/backbone_kind.h>
#include <fovea/models/backbones/backbone.h>
#include <fovea/models/model_options.h>

namespace fovea {

std::vector<std::string> backbone_names();

/// `options.backbone`, with fresh weights, frozen as `options` says.
std::shared_ptr<Backbone> make_backbone(const ModelOptions& options);

}  // namespace fovea
