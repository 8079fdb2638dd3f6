#include <fovea/models/backbones/table.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

TensorMap backbone_weights(const std::string& backbone, const std::string& prefix = {}) {
  TensorMap tensors;
  for (const auto& [name, tensor] : weights_of(*make_backbone({.backbone = backbone})))
    tensors[prefix + name] = tensor.detach();
  return tensors;
}

TensorMap classifier_from(const Pretrained& pretrained, const ClassTable& classes = three_classes()) {
  return weights_of(*make_initial_model(*small_network("classification"), classes, 0, &pretrained));
}

TEST(Pretrained, LoadsUnderAnyPrefixAndListsWhatIsFresh) {
  for (const std::string prefix : {"", "module.", "backbone.", "state_dict.module.backbone.body."}) {
    Pretrained pretrained{"file", backbone_weights("resnet10", prefix)};
    pretrained.tensors[prefix + "fc.weight"] = at::ones({1000, 512});
    const LogCapture logged;
    const TensorMap weights = classifier_from(pretrained);
    EXPECT_TRUE(
        weights.at("backbone.layer4.0.conv2.weight").equal(pretrained.tensors.at(prefix + "layer4.0.conv2.weight")));
    EXPECT_MENTIONS(logged.text(), "fresh: head.output.bias, head.output.weight; not used: " + prefix + "fc.weight");
  }
}

TEST(Pretrained, TheBackboneLoadsInFullOrNotAtAll) {
  Pretrained pretrained{"file", backbone_weights("resnet10")};
  pretrained.tensors.erase("layer3.0.bn2.bias");
  EXPECT_FAILS(InputError, classifier_from(pretrained), "lacks 1 of the backbone's 60 tensors: layer3.0.bn2.bias");
  pretrained.tensors["layer3.0.bn2.bias"] = at::ones({7});
  EXPECT_FAILS(InputError, classifier_from(pretrained), "has the shape [7], but the backbone needs [256]");
  pretrained.tensors["layer3.0.bn2.bias"] = at::full({256}, NAN);
  EXPECT_FAILS(InputError, classifier_from(pretrained), "holds NaN");
  EXPECT_FAILS(InputError, classifier_from({"file", backbone_weights("mobilenet_v2")}), "lacks 60 of");
}

TEST(Pretrained, ADeeperNetworkIsNotTakenForAShallowerOne) {
  EXPECT_FAILS(InputError, classifier_from({"file", backbone_weights("resnet18")}), "is for a larger backbone");
}

TEST(Pretrained, ClassRowsCarryOverByName) {
  const TensorMap old = weights_of(*make_initial_model(*small_network("classification"), three_classes(), 1));
  const LogCapture logged;
  const at::Tensor rows =
      classifier_from({"file", old, three_classes()}, ClassTable({"Cat", "dog", "ant"})).at("head.output.weight");
  const at::Tensor& old_rows = old.at("head.output.weight");
  EXPECT_TRUE(rows[0].equal(old_rows[2]));
  EXPECT_FALSE(rows[1].equal(old_rows[1]));
  EXPECT_TRUE(rows[2].equal(old_rows[0]));
  EXPECT_MENTIONS(logged.text(), "classes that start fresh: dog");
}

}  // namespace
}  // namespace fovea::test
