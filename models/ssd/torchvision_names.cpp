#include <fmt/format.h>

#include <fovea/models/ssd/torchvision_names.h>

namespace fovea {

namespace {

void add_head_names(WeightLayout& layout) {
  layout.head_aliases.insert(layout.head_aliases.end(), {{"head.classes", "head.classification_head.module_list"},
                                                         {"head.boxes", "head.regression_head.module_list"},
                                                         {"neck.extra", "backbone.extra"}});
}

}  // namespace

void add_ssd300_names(WeightLayout& layout) {
  layout.backbone_namings.push_back(
      {ssd300_library, {{"features.24", "extra.0.1"}, {"features.26", "extra.0.3"}, {"features.28", "extra.0.5"}}});
  layout.head_aliases = {{"neck.scale_weight", "backbone.scale_weight"},
                         {"neck.extra.0.0", "backbone.extra.0.7.1"},
                         {"neck.extra.0.2", "backbone.extra.0.7.3"}};
  add_head_names(layout);
}

void add_ssdlite_names(WeightLayout& layout) {
  constexpr int cut = 13;  // MobileNetV3-Large's block whose expansion is the first feature map
  Naming naming{
      ssdlite_library,
      {{"features", "features.0"}, {"features.13.block.0", "features.0.13"}, {"features.13.block", "features.1.0"}}};
  for (int after = 1; after <= 3; ++after)
    naming.renames.push_back({fmt::format("features.{}", cut + after), fmt::format("features.1.{}", after)});
  layout.backbone_namings.push_back(naming);
  add_head_names(layout);
}

}  // namespace fovea
