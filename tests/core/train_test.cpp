#include <cmath>

#include <fovea/core/ops/convolution.h>
#include <fovea/core/ops/dropout.h>
#include <fovea/core/train/trainer.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

/// One weight per pixel value; the loss is quadratic and has no batch statistics.
class Quadratic : public Model {
 public:
  at::Tensor weight = register_parameter("weight", at::ones({1, 3, 2, 2}, at::kDouble));
  double poison = 1;

  NamedTensors losses(const Batch& batch) override {
    return {{"fit", (batch.images - weight).square().mean() * poison}};
  }
  NamedTensors predict(const at::Tensor&) override { return {{"weight", weight}}; }
};

struct QuadraticRun {
  TempFolder folder;
  Quadratic model;
  Communicator alone;
  CheckpointStore store{folder.path()};

  /// An epoch is one step, and validation gives `scores` in turn.
  std::pair<Outcome, Progress> run(const TrainOptions& options, const std::vector<double>& scores,
                                   bool higher_is_better = true) {
    TrainStep step(model, options, at::kCPU, alone, 0);
    size_t validations = 0;
    Trainer trainer(step, store,
                    {.next_batch = [] { return Batch{at::zeros({2, 3, 2, 2}, at::kByte)}; },
                     .validate = [&] { return Metrics{.values = {{"score", scores.at(validations++)}}}; },
                     .best_metric = {"score", higher_is_better}},
                    {});
    const Outcome outcome = trainer.run();
    return {outcome, trainer.progress()};
  }
};

TEST(Trainer, KeepsTheBestAndStopsEarly) {
  QuadraticRun run;
  const auto [outcome, progress] =
      run.run({.epochs = 10, .early_stopping = {.patience = 2, .min_delta = 0.05}}, {0.1, 0.5, 0.52, 0.4, 0.9});
  EXPECT_TRUE(outcome == Outcome::stopped_early);
  EXPECT_EQ(progress.step, 4);
  EXPECT_EQ(progress.best_step, 3);
  EXPECT_EQ(read_checkpoint(run.store.best_path()).card.progress.at("step").integer(), 3);
  EXPECT_EQ(read_checkpoint(run.store.last_path()).card.progress.at("step").integer(), 4);
}

TEST(Trainer, KnowsMetricsThatShouldFall) {
  EXPECT_EQ(QuadraticRun().run({.epochs = 3}, {0.5, 0.2, 0.3}, /*higher_is_better=*/false).second.best_step, 2);
}

TEST(Trainer, ValidatesAndSavesTheAverageButTrainsOnWithItsOwnWeights) {
  QuadraticRun averaged;
  QuadraticRun plain;
  TrainOptions options{.epochs = 1, .optimizer = {.lr = 0.25}};
  plain.run(options, {1});
  options.ema_decay = 0.99;
  averaged.run(options, {1});
  EXPECT_TRUE(averaged.model.weight.equal(plain.model.weight));
  const TensorMap expected{{"weight", 0.1 * 1 + 0.9 * plain.model.weight}};  // the first decay is 1/10
  EXPECT_LT(distance(read_checkpoint(averaged.store.best_path()).weights, expected), 1e-12);
  EXPECT_LT(distance(read_checkpoint(averaged.store.last_path()).inference_weights(), expected), 1e-12);
}

TEST(Trainer, ANonFiniteLossIsNamedAndNeverSaved) {
  QuadraticRun run;
  run.model.poison = std::nan("");
  EXPECT_FAILS(RunError, run.run({.epochs = 2}, {1, 1}), "the loss 'fit' became");
  EXPECT_FALSE(run.store.find_newest().has_value());
}

TEST(Trainer, NamesTheFirstBadBatchThoughItReadsTheLossLater) {
  QuadraticRun run;
  TrainStep step(run.model, {.steps = 9, .accumulate = 2, .log_every = 9}, at::kCPU, run.alone, 0);
  int batches = 0;
  const auto next_batch = [&] {
    if (++batches == 7) run.model.poison = INFINITY;
    return Batch{.images = at::zeros({1, 3, 2, 2}, at::kByte), .info = {{.path = fmt::format("{}.jpg", batches)}}};
  };
  EXPECT_FAILS(RunError, Trainer(step, run.store, {.next_batch = next_batch}, {.steps_per_epoch = 9}).run(),
               "the loss 'fit' became inf in step 4, on the batch of 7.jpg\n");
}

TEST(TrainStep, AccumulatingEqualsOneLargerBatch) {
  const at::Tensor images = at::randint(256, {4, 3, 2, 2}, at::kByte);
  const auto weights_after = [&](int64_t parts) {
    Quadratic model;
    Communicator alone;
    TrainStep step(model, {.batch_size = 4 / parts, .accumulate = parts, .optimizer = {OptimizerType::sgd}}, at::kCPU,
                   alone, 0);
    size_t taken = 0;
    step.run([&] { return Batch{images.chunk(parts).at(taken++)}; }, 0, 1);
    return weights_of(model);
  };
  EXPECT_LT(distance(weights_after(2), weights_after(1)), 1e-12);
  EXPECT_GT(distance(weights_after(1), weights_of(Quadratic())), 1e-3);
}

TEST(Optimizer, UpdatesChannelsLastWeightsFromContiguousGradients) {
  const at::Tensor start = at::randn({4, 3, 2, 2});
  const at::Tensor gradient = at::randn({4, 3, 2, 2});
  const at::Tensor weight = start.contiguous(at::MemoryFormat::ChannelsLast).requires_grad_();
  Optimizer optimizer({{"weight", weight}}, {.type = OptimizerType::sgd, .lr = 0.5, .weight_decay = 0, .momentum = 0});
  weight.mutable_grad() = gradient;
  optimizer.step();
  EXPECT_TRUE(at::allclose(weight, start - 0.5 * gradient, 1e-5, 1e-6));
}

TEST(Optimizer, AGroupThatMatchesNothingIsAnError) {
  const OptimizerOptions options{.lr = 1, .weight_decay = 0, .groups = {{"haed"}}};
  EXPECT_FAILS(InputError, Optimizer({{"head.weight", at::ones({1})}}, options),
               "'haed' matches no trainable parameter");
}

TEST(Schedule, SoftStartIsLinearInTheLogarithm) {
  const ScheduleOptions options{
      .type = ScheduleType::soft_start, .min_factor = 0.01, .soft_start = 0.2, .annealing = 0.6};
  for (const auto& [step, factor] : {std::pair{0, 0.01}, {10, 0.1}, {20, 1.0}, {60, 1.0}, {80, 0.1}}) {
    EXPECT_NEAR(rate_factor(options, step, 100), factor, 1e-12) << step;
  }
}

TEST(Dropout, StochasticDepthDropsWholeSamplesAndKeepsTheMean) {
  const at::Tensor output = Dropout(0.25, Dropout::Unit::sample).forward(at::ones({20'000, 2, 2, 2})).flatten(1);
  EXPECT_TRUE(output.amax(1).equal(output.amin(1)));
  EXPECT_NEAR(output.eq(0).to(at::kDouble).mean().item<double>(), 0.25, 0.02);
  EXPECT_NEAR(output.mean().item<double>(), 1, 0.03);
}

}  // namespace
}  // namespace fovea::test
