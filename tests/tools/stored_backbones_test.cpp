// These backbones cannot be pruned to a file that is small enough to keep. So the fixture has the digest of a
// classifier's tensor names and shapes, and its logits on weights that follow from their names.
#include <fovea/core/base/digest.h>
#include <fovea/core/base/json.h>
#include <fovea/models/classification/classifier.h>
#include <fovea/tests/support/support.h>
#include <fovea/tests/tools/program.h>

namespace fovea::test {
namespace {

at::Tensor waves_like(const at::Tensor& tensor, const std::string& name) {
  const auto phase = static_cast<double>(Digest().add(name).value() % 1000);
  const at::Tensor places = at::arange(tensor.numel(), at::kDouble);
  return (phase + places * places.remainder(97)).sin().view(tensor.sizes());
}

TEST(StoredBackbones, KeepTheirTensorsAndTheirFunction) {
  const Path path = source_folder() / "tests/compatibility/block_backbones.json";
  const Tree stored = parse_json(read_file(path), path);
  ASSERT_EQ(stored.keys().size(), 3);
  for (const std::string& backbone : stored.keys()) {
    Classifier model({.backbone = backbone}, {}, three_classes());
    const EvaluationScope evaluating(model);
    Digest layout;
    for (const auto& [name, weight] : weights_of(model)) {
      layout.add(name).add(shape_text(weight.sizes()));
      if (weight.requires_grad()) weight.copy_(waves_like(weight, name) * (weight.dim() == 1 ? 0.5 : 0.05));
    }
    const at::Tensor logits =
        model.logits(127 + 127 * waves_like(at::empty({1, 3, 70, 98}), "image").to(at::kFloat))[0];
    EXPECT_EQ(fmt::format("{:016x}", layout.value()), stored.at(backbone).at("tensors").text());
    for (int64_t index = 0; const Tree& logit : stored.at(backbone).at("logits").items())
      EXPECT_NEAR(logits[index++].item<double>(), logit.number(), 1e-4) << backbone;
  }
}

}  // namespace
}  // namespace fovea::test
