#include <c10/util/ScopeExit.h>

#include <fovea/core/base/json.h>
#include <fovea/core/train/model_layers.h>
#include <fovea/data/formats/folder.h>
#include <fovea/models/networks.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/run/read_spec.h>
#include <fovea/tools/run/resume.h>
#include <fovea/tools/spec/reference_page.h>
#include <fovea/tools/spec/spec.h>
#include <fovea/tools/tasks/classification.h>

namespace fovea::test {
namespace {

constexpr const char* minimal = "model:\n  type: classification\n";

TEST(Spec, PathsFollowTheFileTheRootOrTheWorkingFolder) {
  const TempFolder folder;
  const Path path = folder.write(
      "specs/cells.yaml", minimal + std::string("  pretrained: ${results_dir}/w.pth\ndataset: {train: ../images}"));
  Spec spec = read_spec(path);
  EXPECT_EQ(spec.results_dir, folder / "specs/runs/cells");
  EXPECT_EQ(spec.dataset.sources(Split::train).at(0).images, folder / "images");

  const Path here = std::filesystem::current_path();
  spec = read_spec(path, {"results_dir=out #1", "dataset.root=data", "dataset.train=a", "dataset.val=[b, /c]"});
  EXPECT_EQ(std::get<Path>(spec.network->options.pretrained.value()), here / "out #1/w.pth");
  EXPECT_EQ(spec.dataset.sources(Split::train).at(0).images, here / "data/a");
  EXPECT_EQ(spec.dataset.sources(Split::val).at(1).images, "/c");
}

TEST(Spec, TheResolvedOneReadsBackUnchangedAndTakesOverrides) {
  const TempFolder folder;
  const Spec spec = read_spec(folder.write("a.yaml", minimal),
                              {"dataset.root=/data", "dataset.train.images=x", "dataset.classes=['no', '007', '$${x}']",
                               "model.pretrained=timm/resnet18.a1_in1k", "train.optimizer.groups=[{match: '*bn*'}]"});
  const Path resolved = folder.write("elsewhere/b.yaml", spec_to_yaml(spec));
  EXPECT_EQ(to_json(read_spec(resolved).to_tree()), to_json(spec.to_tree()));
  EXPECT_EQ(spec.dataset.classes.at(2), "${x}");
  EXPECT_EQ(
      read_spec(resolved, {"dataset.root=/moved", "dataset.train.images=y"}).dataset.sources(Split::train).at(0).images,
      "/moved/y");
}

TEST(Spec, ErrorsHaveTheFileTheLineAndTheNearestKey) {
  const TempFolder folder;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"modle:\n  type: classification", "s.yaml:1: unknown key 'modle'\n  hint: did you mean 'model'?"},
      {"model:\n  typ: classification", "s.yaml:2: unknown key 'model.typ'"},
      {"seed: 1", "model.type is missing"},
      {"", "is empty, not a spec"},
      {minimal + std::string("  backbone: resnet19"), "s.yaml:3: model.backbone must be resnet10, resnet18"},
      {minimal + std::string("dataset:\n  train:\n    images:\n"), "s.yaml:5: dataset.train.images is empty"},
      {minimal + std::string("dataset:\n  root: ''"), "s.yaml:4: dataset.root is empty"},
      {minimal + std::string("dataset:\n  classes: cat, dog"), "write it as [first, second]"},
      {minimal + std::string("dataset:\n  augment: {mixpu: 1}"), "s.yaml:4: unknown key 'dataset.augment.mixpu'"},
      {minimal + std::string("train.epochs: 3"), "nest the keys"}};
  for (const auto& entry : cases)
    EXPECT_FAILS(InputError, read_spec(folder.write("s.yaml", entry.first)), entry.second);
  EXPECT_FAILS(InputError, read_spec(folder.write("s.yaml", minimal), {"train.epochs"}),
               "neither an option nor an override");
  EXPECT_FAILS(InputError, read_spec(folder / "s.yaml", {"train.epochs=x"}),
               "the command line: train.epochs must be an integer");
}

TEST(Spec, EveryNetworkHasOneInConfigs) {
  for (const std::string& type : networks().names()) {
    EXPECT_EQ(read_spec(source_folder() / "configs" / (type + ".yaml")).network->options.type, type);
  }
}

TEST(Spec, EveryOneInConfigsMakesItsModel) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_folder() / "configs")) {
    if (entry.is_directory()) continue;
    const Spec spec = read_spec(entry.path()).clone();
    const auto model = spec.network->make_model(three_classes());
    const OptimizerOptions options = spec.train.optimizer.resolved(1);
    EXPECT_FALSE(Optimizer(trainable_parameters(*model), options, layers_of(*model)).state().empty()) << entry.path();
  }
}

TEST(Spec, TheReferencePageIsCurrent) {
  EXPECT_TRUE(read_file(source_folder() / "docs/spec-keys.md") == spec_reference_page()) << "run ./run docs";
  EXPECT_MENTIONS(spec_reference_page(), "`dataset.validation_fold`");  // of a format that is no network's default
}

TEST(Spec, AutotunesUnlessTheBatchesVaryInSize) {
  const auto autotunes = [](const Overrides& keys) {
    Tree tree = Tree::map({{"results_dir", "run"}});
    apply_overrides(keys, tree);
    return spec_from_tree(tree).clone().train.cudnn_autotune;
  };
  EXPECT_FALSE(autotunes({"model.type=mask_rcnn"}));
  EXPECT_TRUE(autotunes({"model.type=mask_rcnn", "train.cudnn_autotune=true"}));
  EXPECT_TRUE(autotunes({"model.type=mask_rcnn", "model.resize=stretch"}));
  EXPECT_TRUE(autotunes({"model.type=ssd", "model.resize=letterbox"}));
}

TEST(Spec, AnRcnnRunThatStoredAutotuningResumesWithoutAWarning) {
  Tree tree = Tree::map({{"results_dir", "run"}});
  apply_overrides({"model.type=mask_rcnn"}, tree);
  const Spec spec = spec_from_tree(tree);
  CheckpointStore::Found stored;
  stored.checkpoint.card.spec = spec.to_tree();
  const auto warnings_after = [&](const std::string& stored_change) {
    apply_overrides({stored_change}, stored.checkpoint.card.spec);
    LogCapture log;
    check_same_run(stored, spec);
    return log.text();
  };
  EXPECT_EQ(warnings_after("train.cudnn_autotune=true"), "");
  EXPECT_MENTIONS(warnings_after("train.log_every=3"), "train.log_every");
}

template <class Base>
struct ProgramsOwn : Base {};

TEST(Spec, GetsAProgramsOwnTaskAndFormatUnderBuiltInNames) {
  const auto restore = c10::make_scope_exit([usual_tasks = tasks(), usual_formats = formats()] {
    tasks() = usual_tasks;
    formats() = usual_formats;
  });
  tasks().add<ProgramsOwn<ClassificationTask>>("classification");
  formats().add<ProgramsOwn<FolderFormat>>("folder");
  const Spec spec =
      spec_from_tree(Tree::map({{"results_dir", "run"}, {"model", Tree::map({{"type", "classification"}})}})).clone();
  EXPECT_TRUE(std::dynamic_pointer_cast<ProgramsOwn<ClassificationTask>>(spec.task) != nullptr);
  EXPECT_TRUE(std::dynamic_pointer_cast<ProgramsOwn<FolderFormat>>(spec.format) != nullptr);
}

}  // namespace
}  // namespace fovea::test
