#include <c10/util/ScopeExit.h>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/train/recorded_step.h>
#include <fovea/models/classification/classifier.h>
#include <fovea/models/networks.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/run/read_spec.h>
#include <fovea/tools/workflows/dry_run.h>

namespace fovea::test {
namespace {

std::vector<at::Tensor> trained_images;
int validations = 0;

class WatchedModel : public Model {
 public:
  explicit WatchedModel(std::shared_ptr<Model> inner) : inner_(register_module("inner", std::move(inner))) {}
  NamedTensors losses(const Batch& batch) override {
    trained_images.push_back(batch.images.clone());
    return inner_->losses(batch);
  }
  NamedTensors predict(const at::Tensor& images) override { return inner_->predict(images); }

 private:
  std::shared_ptr<Model> inner_;
};

struct WatchedNetwork : ClassificationNetwork {
  std::shared_ptr<Model> make_model(const ClassTable& classes) const override {
    return std::make_shared<WatchedModel>(ClassificationNetwork::make_model(classes));
  }
  std::unique_ptr<Decoder> make_decoder(const ClassTable& classes) const override {
    ++validations;
    return ClassificationNetwork::make_decoder(classes);
  }
};

using DryRun = Project;

TEST_F(DryRun, TimesOnlyShapesThatItHasMetBefore) {
  const auto restore = c10::make_scope_exit([usual = networks()] { networks() = usual; });
  networks().add<WatchedNetwork>("classification");
  const Spec spec = read_spec(folder_ / "spec.yaml");
  make_folder(folder_ / "scratch");
  EXPECT_GT(dry_run(spec, Job::start(spec), folder_ / "scratch").step_seconds, 0);
  ASSERT_EQ(trained_images.size(), 3U);
  for (const at::Tensor& images : trained_images) EXPECT_TRUE(images.equal(trained_images[0]));
  EXPECT_EQ(validations, 2);
  EXPECT_EQ(rehearsed_steps({.cuda_graph = true}), RecordedStep::warm_up_calls + 1 + 2) << "one records, two replay";
}

}  // namespace
}  // namespace fovea::test
