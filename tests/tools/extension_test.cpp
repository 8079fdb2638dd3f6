// What a program's own networks, backbones and formats get from the workflows.
#include <torch/nn/modules/linear.h>

#include <fovea/core/io/yaml.h>
#include <fovea/core/torch/operator_calls.h>
#include <fovea/data/formats/kitti.h>
#include <fovea/data/synthetic/shapes.h>
#include <fovea/data/walk.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/classification/network.h>
#include <fovea/models/networks.h>
#include <fovea/models/ssd/network.h>
#include <fovea/tests/support/support.h>
#include <fovea/tools/deploy/export_layout.h>
#include <fovea/tools/init/dataset_layout.h>
#include <fovea/tools/run/inherit.h>
#include <fovea/tools/run/model_file.h>
#include <fovea/tools/workflows/init.h>

namespace fovea::test {
namespace {

struct SuggestingNetwork : SsdNetwork {
  void suggest_spec(const DataSummary& data, SpecDraft& draft) const override {
    draft.set("model.nms.max_detections", data.images, "one for each image");
    draft.set("train.optimizer.weight_decay", 0.25);
  }
};

/// Its data is what has a file "marker".
struct MarkedFormat : KittiFormat {
  FoundLayout find_layout(const FileListing& listing, const std::string&) const override {
    if (std::ranges::count(listing.other_files, "marker") == 0) return {};
    return {{{.images = "images", .labels = "labels"}}, Tree::map({{"workers", 1}})};
  }
};

TEST(Extensions, InitAsksAProgramsFormatAndNetwork) {
  const Restored own_networks(networks());
  const Restored own_formats(formats());
  networks().add<SuggestingNetwork>("mine");
  formats().add<MarkedFormat>("marked");
  const TempFolder folder;
  Random random(Stream::synthetic, {});
  write_shape_objects(folder.path(), 7, random);
  EXPECT_MENTIONS(initial_spec("mine", folder.path()), "format: kitti\n");

  folder.write("marker", "");
  const std::string text = initial_spec("mine", folder.path());
  for (const char* line :
       {"  format: marked\n", "  workers: 1\n", "  nms:\n    max_detections: 7   # one for each image\n",
        "  optimizer: {lr: 0.001, weight_decay: 0.25}\n", "  input_size: [192, 256]"})
    EXPECT_MENTIONS(text, line);
  EXPECT_FALSE(mentions(text, "pretrained:"));
}

TEST(Extensions, AProgramsDetectorGetsDeepStreamsParserOfNmsRows) {
  SuggestingNetwork network;
  network.options.type = "mine";
  EXPECT_EQ(interface_of(Layout::deepstream, network, three_classes()).labels.at(0), "background");
}

struct WideKind : BackboneKind {
  int64_t width = 1;
  void declare(Fields& fields) override { fields.add("width", width, ""); }
  std::shared_ptr<Backbone> make(const ModelOptions&) const override { return make_backbone({}); }
};

TEST(Extensions, ABackbonesKeysAreInheritedOnlyWithIt) {
  const Restored own_backbones(backbones());
  backbones().add<WideKind>("wide");
  const Tree stored = parse_yaml("{type: classification, backbone: wide, backbone_options: {width: 3}}", {});
  const auto inherited_by = [&](const std::string& keys) {
    Spec spec = spec_from_tree(parse_yaml("{results_dir: run, model: {inherit: true, " + keys + "}}", {}));
    inherit_unset_keys(spec, stored);
    return to_yaml_line(spec.network->options.backbone_options);
  };
  EXPECT_EQ(inherited_by("type: ssd"), "{width: 3}");
  EXPECT_EQ(inherited_by("type: classification, backbone: wide"), "{width: 3}");
  EXPECT_EQ(inherited_by("type: classification, backbone: resnet18"), "{}");
}

struct NetworkOnWide : ClassificationNetwork {
  NetworkOnWide() { options.backbone = "wide"; }
};

TEST(Extensions, AnInheritedBackboneLeavesTheDefaultOnesKeysBehind) {
  const Restored own_backbones(backbones());
  const Restored own_networks(networks());
  backbones().add<WideKind>("wide");
  networks().add<NetworkOnWide>("mine");
  Spec spec = spec_from_tree(parse_yaml("{results_dir: run, model: {inherit: true, type: mine}}", {}));
  inherit_unset_keys(spec, parse_yaml("{type: ssd, backbone: resnet34}", {}));
  EXPECT_EQ(spec.network->options.backbone, "resnet34");
}

TEST(Extensions, WhatSteersOnlyDecodingIsNotInherited) {
  Spec spec = spec_from_tree(parse_yaml("{results_dir: run, model: {inherit: true, type: mask_rcnn}}", {}));
  const Tree stored = parse_yaml("{type: mask_rcnn, mask_head: {threshold: 0.7, pooled_size: 7}}", {});
  EXPECT_EQ(first_few(inherit_unset_keys(spec, stored)), "model.mask_head.pooled_size");
}

Checkpoint fresh_checkpoint_of(Network& network) {
  const ModelCard card{Tree::map({{"model", write_network(network)}}), three_classes()};
  return {card, weights_of(*network.make_model(three_classes()))};
}

TEST(Extensions, OpeningABuiltInModelDrawsNoRandomNumber) {
  for (const std::string& type : networks().names()) {
    const Checkpoint checkpoint = fresh_checkpoint_of(*small_network(type));
    int draws = 0;
    const auto count = [&](const libtorch::OperatorCall& call) {
      draws += call.schema.argumentIndexWithName("generator") ? 1 : 0;
    };
    LoadedModel loaded;
    libtorch::watch_operators({.before = count, .sees_nested = true},
                              [&] { loaded = model_of(checkpoint, "file", at::kCPU); });
    EXPECT_EQ(draws, 0) << type;
    EXPECT_TRUE(std::ranges::all_of(checkpoint.weights, [&](const auto& entry) {
      return weights_of(*loaded.model).at(entry.first).equal(entry.second);
    })) << type;
  }
}

struct NetworkWithLibTorchsLayer : ClassificationNetwork {
  std::shared_ptr<Model> make_model(const ClassTable& classes) const override {
    auto model = ClassificationNetwork::make_model(classes);
    model->register_module("extra", torch::nn::Linear(2, 2));
    return model;
  }
};

TEST(Extensions, OpeningAModelWithLibTorchsLayersPutsTheGeneratorBack) {
  const Restored own_networks(networks());
  networks().add<NetworkWithLibTorchsLayer>("classification");
  const Checkpoint checkpoint = fresh_checkpoint_of(*small_network("classification"));
  at::manual_seed(1);
  const at::Tensor undisturbed = at::rand({3});
  at::manual_seed(1);
  model_of(checkpoint, "file", at::kCPU);
  EXPECT_TRUE(at::rand({3}).equal(undisturbed));
}

}  // namespace
}  // namespace fovea::test
