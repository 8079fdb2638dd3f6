#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/json.h>
#include <fovea/core/weights/safetensors.h>
#include <fovea/models/backbones/table.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/run/read_spec.h>

namespace fovea::test {

namespace {

/// A cache of the Hub with made-up models, and no network.
class Published : public Project {
 protected:
  Path add_file(const std::string& model, const std::string& name, const std::string& text) const {
    folder_.write("hf/hub/models--o--" + model + "/refs/main", "abc");
    return folder_.write("hf/hub/models--o--" + model + "/snapshots/abc/" + name, text);
  }

  /// As timm saves it. Whatever it sees, its second class has a probability of 3/5.
  void add_resnet() const {
    const Path config = add_file("m", "config.json", R"({"architecture": "resnet34", "num_classes": 3,
        "label_names": ["crane, bird", "tabby, tabby cat", "crane"],
        "pretrained_cfg": {"input_size": [3, 40, 40], "interpolation": "bicubic", "crop_pct": 0.8, "mean": [0.5, 0.5, 0.5]}})");
    TensorMap weights = weights_of(*make_backbone({.backbone = "resnet34"}));
    weights["fc.weight"] = at::zeros({3, 512});
    weights["fc.bias"] = at::tensor({1.0F, 3.0F, 1.0F}).log();
    AtomicFile file(config.parent_path() / "model.safetensors");
    write_safetensors({weights}, file);
    file.commit();
  }

  Words offline() const { return {"HF_HUB_OFFLINE=1", "HF_HOME=" + (folder_ / "hf").string()}; }
};

TEST_F(Published, AClassifierInfersEvaluatesAndExportsWithoutASpec) {
  add_resnet();
  EXPECT_MENTIONS(succeeded({"infer", "-m", "o/m", "-i", "data/val", "-o", "found"}, offline()).out, "tabby\t0.6000");

  succeeded({"export", "-m", "o/m"}, offline());
  EXPECT_MENTIONS(succeeded({"infer", "-m", "m.onnx", "-i", "data/val", "-o", "again"}).out, "tabby\t0.6000");
  for (const char* setting : {R"("interpolation": "bicubic")", R"("crop_fraction": 0.8)", "crane, bird"})
    EXPECT_TRUE(mentions(read_file(folder_ / "m.onnx"), setting)) << setting;

  create_directory(folder_ / "cats");
  rename(std::filesystem::directory_iterator(folder_ / "data/val")->path(), folder_ / "cats/tabby");
  succeeded({"evaluate", "-m", "o/m", "-o", "scores.json", "dataset.val.images=cats"}, offline());
  EXPECT_MENTIONS(to_json(json("scores.json")), R"("top1": 1,)");
}

TEST_F(Published, AnUnsetBackboneIsTheOneThatTheWeightsWereMadeFor) {
  add_resnet();
  folder_.write("spec.yaml",
                "{results_dir: run, device: cpu, model: {type: classification, pretrained: o/m, input_size: 32}, "
                "dataset: {train: {images: data/train}}, train: {steps: 1, batch_size: 2}}");
  const Finished run = train({}, offline());
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_MENTIONS(read_file(folder_ / "run/spec.yaml"), "backbone: resnet34");
  EXPECT_MENTIONS(read_file(folder_ / "run/spec.yaml"), "mean: [0.5, 0.5, 0.5]");
}

TEST_F(Published, AModelTeachesWithOrWithoutAHead) {
  add_resnet();
  const auto said = [&](const std::string& run) {
    return succeeded({"train", "-e", "spec.yaml", "-r", run, "train.epochs=1", "train.distill.teacher=o/m"}, offline())
        .err;
  };
  EXPECT_MENTIONS(said("first"), "the teacher has no class named circle");
  add_file("m", "config.json", R"({"architecture": "resnet34", "num_classes": 0})");
  const std::string headless = said("second");
  EXPECT_MENTIONS(headless, "the teacher has no head");
  EXPECT_MENTIONS(headless, "teacher: o/m; features with a weight of 1");
}

TEST_F(Published, OtherSpecsKeepTheirSettings) {
  add_file("default", "config.json", R"({"model_type": "resnet", "layer_type": "basic", "depths": [2, 2, 2, 2]})");
  add_file("half", "config.json", R"({"architecture": "resnet18", "mean": [0.5, 0.5, 0.5]})");
  add_file("deit", "config.json", R"({"architecture": "deit_tiny_patch16_224"})");
  const ScopedVariable home("HF_HOME", (folder_ / "hf").c_str());
  const ScopedVariable own_cache("HF_HUB_CACHE", nullptr);
  const ScopedVariable no_network("HF_HUB_OFFLINE", "1");
  const auto mean_with = [&](const std::string& keys) {
    const std::string text = "{model: {type: classification, " + keys + "}, dataset: {train: {images: data/train}}}";
    return read_spec(folder_.write("other.yaml", text)).network->options.mean[0];
  };
  const LogCapture log;
  for (const char* keys : {"pretrained: o/default", "pretrained: o/half", "pretrained: o/uncached",
                           "pretrained: o/deit, backbone: vit_tiny"})
    EXPECT_EQ(mean_with(keys), 0.485) << keys;
  EXPECT_MENTIONS(log.text(), "it loads as model.backbone says");
  EXPECT_FAILS(InputError, mean_with("pretrained: o/half, backbone: vit_tiny"), "but o/half is a resnet18");
}

TEST_F(Published, WhatFoveaLacksIsRefusedByNameWithoutItsWeights) {
  add_file("swin", "config.json", R"({"architecture": "swin_tiny_patch4_window7_224"})");
  const std::string dinov2 =
      R"({"model_type": "dinov2", "patch_size": 14, "num_hidden_layers": 12, "hidden_size": 384, "num_attention_heads": 6)";
  add_file("swiglu", "config.json", dinov2 + R"(, "use_swiglu_ffn": true})");
  add_file("headless", "config.json", dinov2 + "}");
  add_file("headless", "preprocessor_config.json", "{}");
  for (const auto& [name, part] : {std::array{"o/swin", "is a swin_tiny_patch4_window7_224, which Fovea does not have"},
                                   {"o/swiglu", "dinov2 with use_swiglu_ffn true"},
                                   {"o/headless", "has no classifier's head"}}) {
    const Finished refused = fovea({"export", "-m", name}, offline());
    EXPECT_EQ(refused.status, 2);
    EXPECT_MENTIONS(refused.err, part);
  }
}

}  // namespace

}  // namespace fovea::test
