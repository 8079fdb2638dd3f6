#include <fovea/core/fused/card_record.h>
#include <fovea/tests/device/claimed_gpu.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/run/graph_advice.h>
#include <fovea/tools/run/read_spec.h>
#include <fovea/tools/run/scoring.h>
#include <fovea/tools/run/splits.h>
#include <fovea/tools/workflows/evaluate.h>
#include <fovea/tools/workflows/info.h>
#include <fovea/tools/workflows/train.h>

namespace fovea::test {

namespace {

using FusedRuns = Project;

TEST_F(FusedRuns, AResumedRunKeepsItsKernelsOnACardWithOtherTimings) {
  const auto spec_in = [&](const char* run) {
    return read_spec(folder_ / "spec.yaml",
                     {"results_dir=" + (folder_ / run).string(), "train.epochs=null", "train.steps=2"});
  };
  ClaimedGpu card;
  fovea::train(spec_in("whole"));
  const Spec halves = spec_in("halves");
  Job stopping = Job::start(halves);
  stopping.stop_requested = [] { return true; };
  EXPECT_EQ(fovea::train(halves, stopping).progress.step, 1);

  card.name = "a card on which the norm is slower";
  card.slow_kernel = "batch_norm";
  const std::vector<std::string> kept = fovea::train(halves).progress.fused_kernels.value();
  EXPECT_EQ(std::ranges::count(kept, "batch_norm"), 1);
  EXPECT_EQ(distance(last_state("halves"), last_state("whole")), 0);

  const LogCapture log;
  evaluate(halves);
  EXPECT_MENTIONS(log.text(), "batch_norm agrees with its twin, and takes 3 ms against 2, so its twin runs");
}

CudaFacts machine_with(int gpus) {
  const Gpu gpu{.name = "NVIDIA H100", .capability = 90, .memory_bytes = size_t{80} << 30};
  return {.build = CudaBuild{13000, {90}},
          .driver = {.installed = true, .version = 13000, .gpus = std::vector(gpus, gpu)}};
}

TEST(CardRecords, AreShownByInfoOnceForEachKind) {
  const ClaimedGpu own_cache;
  EXPECT_MENTIONS(describe_machine(machine_with(1)), "not checked yet");
  fused::CardRecord::change(fused::kind_of_card(machine_with(1).driver, 0), [](fused::CardRecord& record) {
    record.verdicts["bf16"] = {{"bias", {.seconds = 1e-4, .twin_seconds = 3e-4}}, {"matcher", {"failed: planted"}}};
  });
  const std::string text = describe_machine(machine_with(2));
  EXPECT_MENTIONS(text, "bf16        bias: used; it agrees with its twin, and takes 0.1 ms against 0.3");
  EXPECT_MENTIONS(text, "matcher: not used; it failed: planted");
  EXPECT_EQ(text.find("matcher"), text.rfind("matcher"));
  CudaFacts updated = machine_with(1);
  updated.driver.version = 13010;
  EXPECT_MENTIONS(describe_machine(updated), "not checked yet");
}

TEST(CardRecords, LetInitTurnGraphsOnOnlyWhereTheyHaveWorked) {
  ClaimedGpu card;
  card.name = fused::kind_of_card(machine_with(1).driver, 0);
  const auto suggests = [](const std::string& type, const CudaFacts& facts) {
    SpecDraft draft;
    suggest_graphs(*small_network(type), facts, draft);
    return draft.to_tree().find_path("train.cuda_graph") != nullptr;
  };
  EXPECT_FALSE(suggests("ssd", machine_with(1)));
  note_working_graphs(*small_network("ssd"), at::kCPU);
  EXPECT_TRUE(suggests("ssd", machine_with(1)));
  EXPECT_FALSE(suggests("segformer", machine_with(1)));
  EXPECT_FALSE(suggests("ssd", machine_with(2)));
  EXPECT_FALSE(suggests("ssd", machine_with(0)));
}

TEST_F(FusedRuns, FastValidationTrimsThePaddingAndTakesTheTrainingsPrecision) {
  write_project("faster_rcnn");
  const Overrides wide{"model.input_size=[64, 256]", "model.resize=letterbox"};
  const Spec spec = read_spec(folder_ / "spec.yaml", wide);
  const TrainingData data = open_training_data(spec);
  const std::shared_ptr<Model> model = spec.network->make_model(data.classes);
  const auto width_seen = [&](Padding padding) {
    int64_t width = 0;
    FunctionPredictor watching([&](const at::Tensor& images) {
      width = std::max(width, images.size(3));
      return ModelPredictor(model).predict(images);
    });
    score(watching, *spec.network, data.classes, data.val, spec, Job::start(spec), nullptr, padding);
    return width;
  };
  EXPECT_EQ(width_seen(Padding::whole), 256);
  EXPECT_LE(width_seen(Padding::trimmed), 128);
  const Finished run = train(
      {"train.fast_validation=true", "train.precision=bf16", "train.epochs=null", "train.steps=1", wide[0], wide[1]});
  EXPECT_EQ(run.status, 0) << run.err;
}

}  // namespace

}  // namespace fovea::test
