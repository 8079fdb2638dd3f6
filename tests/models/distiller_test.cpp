#include <fovea/models/classification/classifier.h>
#include <fovea/models/distillation/distiller.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

DistilledModel classifier_of(const std::vector<std::string>& names, const std::string& backbone = "resnet10") {
  ClassificationNetwork network;
  network.options.backbone = backbone;
  network.options.input_size = {64, 64};
  DistilledModel made{.input = network.options.input_format(), .classes = ClassTable(names), .task = network.task()};
  made.model = make_initial_model(network, made.classes, 0);
  made.model->eval();
  return made;
}

/// Whatever it sees, its logits are these.
DistilledModel constant_classifier(const std::vector<std::string>& names, const std::vector<float>& logits) {
  DistilledModel made = classifier_of(names);
  const TensorMap weights = weights_of(*made.model);
  weights.at("head.output.weight").detach().zero_();
  weights.at("head.output.bias").detach().copy_(at::tensor(logits));
  return made;
}

Batch noise_batch() {
  return {at::randint(256, {2, 3, 64, 64}, at::kByte), ClassTargets{at::tensor({0, 1}, at::kLong)}};
}

double term_of(const Distiller& distiller, const Batch& batch, const std::string& name) {
  return tensor_named(distiller.losses(batch, [](const auto& pass) { pass(); }), name).item<double>();
}

TEST(Distillers, MatchClassesByName) {
  const DistilledModel student = constant_classifier({"cat", "dog"}, {0, 0});
  const DistilledModel teacher = constant_classifier({"Dog", "bird", "cat"}, {0, 9, std::log(3.0F)});
  const double divergence = 0.75 * std::log(1.5) + 0.25 * std::log(0.5);
  EXPECT_NEAR(term_of({student, teacher, {.logits = 2, .temperature = 1}}, noise_batch(), "distill_logits"),
              2 * divergence, 1e-6);
  const DistilledModel agreeing = constant_classifier({"cat", "dog"}, {std::log(3.0F), 0});
  EXPECT_NEAR(term_of({agreeing, teacher, {}}, noise_batch(), "distill_logits"), 0, 1e-6);
}

TEST(Distillers, UseFeaturesWhereTheTeacherLacksAClassUnlessLogitsAreAskedFor) {
  const DistilledModel student = classifier_of({"cat", "dog"});
  const DistilledModel teacher = classifier_of({"cat", "bird"});
  EXPECT_EQ(Distiller(student, teacher, {}).describe(), "features with a weight of 1, at 64 x 64 pixels");
  EXPECT_FAILS(InputError, Distiller(student, teacher, {.logits = 1}), "has no class named dog");
}

TEST(Distillers, AverageTheLabelledAndTheUnlabelledImages) {
  const Distiller distiller(classifier_of({"a", "b"}), classifier_of({"a", "b"}, "vit_tiny"), {.features = 1});
  Batch first = noise_batch();
  const Batch second = noise_batch();
  const double apart = term_of(distiller, first, "distill_features") + term_of(distiller, second, "distill_features");
  first.unlabeled_images = second.images;
  EXPECT_NEAR(term_of(distiller, first, "distill_features"), apart / 2, 1e-6);
}

TEST(Distillers, FindATwinAlignedUnlessItNormalisesOrResizesInAnotherWay) {
  const DistilledModel student = classifier_of({"a", "b"});
  const auto misalignment = [&](const DistilledModel& teacher) {
    return term_of({student, teacher, {.features = 1}}, noise_batch(), "distill_features");
  };
  DistilledModel teacher = classifier_of({"a", "b"});
  EXPECT_NEAR(misalignment(teacher), 0, 1e-5);
  teacher.input.width = 96;
  EXPECT_GT(misalignment(teacher), 0.01);
  teacher.input.width = 64;
  weights_of(*teacher.model).at("normalize.mean").zero_();
  EXPECT_GT(misalignment(teacher), 0.01);
}

}  // namespace
}  // namespace fovea::test
