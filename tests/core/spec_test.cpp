#include <fovea/core/base/json.h>
#include <fovea/core/spec/difference.h>
#include <fovea/core/spec/references.h>
#include <fovea/core/spec/spec_draft.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

TrainOptions train_options_from(const std::string& json) {
  return read_options<TrainOptions>(parse_json(json, "spec"), "train");
}

std::string with_references_resolved(const std::string& json) {
  return to_json(resolve_references(parse_json(json, "spec")));
}

TEST(Options, KeepDefaultsAndRoundTrip) {
  const TrainOptions options = train_options_from(
      R"({"optimizer": {"type": "SGD", "lr": "3e-4", "groups": [{"match": "head", "lr_scale": 10}]}, "tf32": "False"})");
  const auto again = read_options<TrainOptions>(write_options(options), "train");
  EXPECT_TRUE(again.optimizer.type == OptimizerType::sgd);
  EXPECT_EQ(again.optimizer.lr.value(), 3e-4);
  EXPECT_EQ(again.optimizer.groups.at(0).lr_scale, 10);
  EXPECT_EQ(again.optimizer.momentum, 0.9);
  EXPECT_FALSE(again.tf32);
  EXPECT_FALSE(again.epochs.has_value());
}

TEST(Options, ErrorsGiveTheKeyTheValueAndTheMend) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"epoch": 3})", "unknown key 'train.epoch'\n  hint: did you mean 'epochs'?"},
      {R"({"lr": 3})", "did you mean 'train.optimizer.lr'?"},
      {R"({"epochs": 2.5})", "train.epochs must be an integer, but is '2.5'"},
      {R"({"batch_size": 0})", "train.batch_size must be at least 1 and at most 65536, but is '0'"},
      {R"({"batch_size": null})", "must be an integer, but is empty"},
      {R"({"precision": "half"})", "must be auto, fp32, fp16 or bf16, but is 'half'"},
      {R"({"optimizer": "sgd"})", "train.optimizer must be a map of keys"},
      {R"({"optimizer": {"lr": "0,1"}})", "the decimal mark is a point"},
      {R"({"optimizer": {"betas": [1, 2, 3]}})", "train.optimizer.betas[0]"},
      {R"({"optimizer": {"groups": [{"lr_scale": 2}]}})", "train.optimizer.groups[0].match is missing"},
      {R"({"epochs": 1, "steps": 1})", "train.steps and epochs are both set"},
      {R"({"cuda_graph": true, "num_gpus": 2})", "several ranks"}};
  for (const auto& entry : cases) EXPECT_FAILS(InputError, train_options_from(entry.first), entry.second);
}

TEST(Options, ThoseThatAProgramSetsAreCheckedToo) {
  EXPECT_FAILS(InputError, validated(OptimizerOptions{.lr = -1}, "optimizer"), "optimizer.lr must be above 0");
}

TEST(References, ReachThroughChainsAndKeepWholeValues) {
  const ScopedVariable variable("FOVEA_TEST_WORD", "w");
  EXPECT_EQ(
      with_references_resolved(R"({"a": "${b.c}/x", "b": {"c": "${env:FOVEA_TEST_WORD}", "d": [1]}, "e": "${b.d}"})"),
      R"({"a": "w/x", "b": {"c": "w", "d": [1]}, "e": [1]})");
}

TEST(References, EscapingRoundTrips) {
  for (const char* text : {"${a}", "$${a}", "a$b${", "$"})
    EXPECT_EQ(resolve_references(escape_references(text)).text(), text);
}

TEST(References, NameLoopsAndMissingKeys) {
  EXPECT_FAILS(InputError, with_references_resolved(R"({"a": "${b}", "b": "${a}"})"), "b -> a -> b");
  EXPECT_FAILS(InputError, with_references_resolved(R"({"a": "${HOME}"})"), "${env:HOME}");
}

TEST(Differences, ListChangedLeaves) {
  const auto found = differences(parse_json(R"({"a": {"b": 1, "c": [1]}, "d": 2.0})", ""),
                                 parse_json(R"({"a": {"b": 1, "c": [1, 2]}, "d": 2})", ""));
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].describe(), "a.c: [1] -> [1, 2]");
}

TEST(WeightsSource, TellsHubNamesFromPaths) {
  const TempFolder folder;
  folder.write("local/model", "");
  const auto is_hub_name = [&](const char* text) {
    Tree tree(text);
    tree.place.base = folder.path();
    return std::holds_alternative<HubName>(Codec<WeightsSource>::read(tree, "key", {}));
  };
  for (const char* text : {"timm/resnet18.a1_in1k", "nvidia/mit-b0@v1"}) EXPECT_TRUE(is_hub_name(text)) << text;
  for (const char* text : {"weights/missing.pth", "local/model", "../x", "a/b/c", "/abs", "name"})
    EXPECT_FALSE(is_hub_name(text)) << text;
}

TEST(Options, ALaterDeclarationOfAKeyWins) {
  int built_in = 1;
  std::string own;
  Fields fields;
  fields.add("key", built_in, "");
  fields.add("key", own, "");
  fields.read(Tree::map({{"key", "text"}}), "");
  EXPECT_EQ(own, "text");
  EXPECT_EQ(fields.write().keys().size(), 1);
}

TEST(SpecDrafts, SetAndEraseReachIntoMaps) {
  SpecDraft draft;
  draft.set("a.b", Tree::map({{"c", 1}, {"d", 2}}));
  draft.set("a.b.c", 3);
  draft.erase("a.b.d");
  draft.erase("a.b.absent.key");
  draft.set("a.e.f", 4);
  draft.set("a.ee", 5);
  draft.set("a.e", 6);
  EXPECT_EQ(to_json(draft.to_tree()), R"({"a": {"b": {"c": 3}, "ee": 5, "e": 6}})");
}

}  // namespace
}  // namespace fovea::test
