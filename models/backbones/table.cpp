#include <algorithm>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/core/ops/batch_norm.h>
#include <fovea/models/backbones/mix_transformer.h>
#include <fovea/models/backbones/mobile.h>
#include <fovea/models/backbones/resnet.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/backbones/vgg.h>

namespace fovea {
namespace {

struct BackboneEntry {
  std::string name;
  std::function<std::shared_ptr<Backbone>(const ModelOptions&)> make;
};

const std::vector<BackboneEntry>& backbone_table() {
  const auto resnet = [](ResidualKind kind, std::array<int, 4> depths) {
    return [=](const ModelOptions&) { return std::make_shared<ResNet>(kind, depths); };
  };
  const auto mit = [](int variant) {
    return [=](const ModelOptions& options) {
      return std::make_shared<MixTransformer>(variant, options.drop_path.value_or(0.1));
    };
  };
  static const std::vector<BackboneEntry> table{
      {"resnet10", resnet(ResidualKind::basic, {1, 1, 1, 1})},
      {"resnet18", resnet(ResidualKind::basic, {2, 2, 2, 2})},
      {"resnet34", resnet(ResidualKind::basic, {3, 4, 6, 3})},
      {"resnet50", resnet(ResidualKind::bottleneck, {3, 4, 6, 3})},
      {"resnet101", resnet(ResidualKind::bottleneck, {3, 4, 23, 3})},
      {"mobilenet_v2", [](const ModelOptions&) { return make_mobilenet_v2(); }},
      {"mobilenet_v3_large", [](const ModelOptions&) { return make_mobilenet_v3_large(/*reduced=*/false); }},
      {"mobilenet_v3_large_reduced", [](const ModelOptions&) { return make_mobilenet_v3_large(/*reduced=*/true); }},
      {"mobilenet_v3_small", [](const ModelOptions&) { return make_mobilenet_v3_small(); }},
      {"efficientnet_b0",
       [](const ModelOptions& options) { return make_efficientnet_b0(options.drop_path.value_or(0.2)); }},
      {"vgg16", [](const ModelOptions&) { return std::make_shared<Vgg16>(); }},
      {"mit_b0", mit(0)},
      {"mit_b1", mit(1)},
      {"mit_b2", mit(2)},
      {"mit_b3", mit(3)},
      {"mit_b4", mit(4)},
      {"mit_b5", mit(5)},
  };
  return table;
}

}  // namespace

std::vector<std::string> backbone_names() {
  std::vector<std::string> names;
  for (const BackboneEntry& entry : backbone_table()) names.push_back(entry.name);
  return names;
}

std::shared_ptr<Backbone> make_backbone(const ModelOptions& options) {
  const auto entry = std::ranges::find(backbone_table(), options.backbone, &BackboneEntry::name);
  if (entry == backbone_table().end()) {
    throw InputError(fmt::format("model.backbone is '{}', which Fovea does not have", options.backbone),
                     suggest(options.backbone, backbone_names(), "the backbones"));
  }
  std::shared_ptr<Backbone> backbone = entry->make(options);
  backbone->freeze_stages(options.freeze);
  for (BatchNorm* norm : batch_norms_of(*backbone)) {
    norm->eps = options.batch_norm_eps.value_or(norm->eps);
    if (options.freeze_batch_norm) norm->freeze();
  }
  return backbone;
}

}  // namespace fovea
