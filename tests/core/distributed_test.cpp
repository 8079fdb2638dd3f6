#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/nn/modules/batchnorm.h>

#include <fovea/core/base/host.h>
#include <fovea/core/distributed/bucket_reducer.h>
#include <fovea/core/model/box_targets.h>
#include <fovea/core/ops/batch_norm.h>
#include <fovea/core/train/train_step.h>
#include <fovea/models/classification/classifier.h>
#include <fovea/models/networks.h>
#include <fovea/tests/support/ranks.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

TEST(BucketReducer, SendsEachBucketWhileTheBackwardPassStillRuns) {
  const at::Tensor first = at::ones({4}).requires_grad_();
  const at::Tensor second = at::ones({4}).requires_grad_();
  const at::Tensor unused = at::ones({4}).requires_grad_();
  std::vector<bool> first_was_done;
  BucketReducer reducer(
      {unused, first, second}, 2,
      [&](const at::Tensor& bucket) {
        first_was_done.push_back(first.grad().defined());
        return [bucket] { bucket.add_(10); };
      },
      /*bucket_bytes=*/1);
  const auto loss = [&] { return ((first * 3).relu() * second).sum(); };
  reducer.backward(loss());
  EXPECT_EQ(first_was_done, (std::vector{false, true, true}));
  EXPECT_EQ(second.grad()[0].item<float>(), 3.0F / 2 + 10);
  EXPECT_EQ(unused.grad()[0].item<float>(), 10);

  loss().backward();
  EXPECT_EQ(first_was_done.size(), 3U) << "an accumulating pass must send nothing";
}

#ifdef USE_C10D_GLOO

/// Trains a model per rank for three steps. Each batch of `total` images is shared out among the ranks.
std::vector<TensorMap> train_on_ranks(Network& network, int size, TrainOptions options, at::ScalarType type,
                                      int64_t total = 8) {
  std::vector<std::shared_ptr<Model>> models;
  for (int rank = 0; rank < size; ++rank) {
    models.push_back(make_initial_model(network, three_classes(), /*seed=*/rank));  // the first one's must win
    models.back()->to(type);
  }
  options.batch_size = total / size;
  return on_ranks(size, [&](Communicator& ranks) {
    TrainStep step(*models[ranks.rank()], options, at::kCPU, ranks, 0);
    Random random(Stream::synthetic, {});
    const auto own_part = [&] {
      return network.example_batch(total, three_classes(), random).map([&](const at::Tensor& tensor) {
        return tensor.chunk(size)[ranks.rank()];
      });
    };
    for (int index = 0; index < 3; ++index) step.run(own_part, index, 1);
    return weights_of(step.model());
  });
}

TEST(DataParallel, TwoRanksGiveTheWeightsOfOneWithTwiceTheBatch) {
  const auto network = small_network("classification");
  network->options.input_size = {32, 32};
  TrainOptions options{
      .accumulate = 2, .optimizer = {OptimizerType::sgd}, .clip_grad_norm = 1, .sync_batch_norm = true};
  const TensorMap alone = train_on_ranks(*network, 1, options, at::kDouble)[0];
  for (const TensorMap& weights : train_on_ranks(*network, 2, options, at::kDouble))
    EXPECT_LT(distance(weights, alone), 1e-9);
  options.sync_batch_norm = false;
  EXPECT_GT(distance(train_on_ranks(*network, 2, options, at::kDouble)[0], alone), 1e-3);
}

TEST(DataParallel, EveryNetworkStaysInStepOnTwoRanks) {
  for (const std::string& type : networks().names()) {
    const auto network = small_network(type);
    TrainOptions options = network->train_defaults();
    options.sync_batch_norm = true;
    const auto weights = train_on_ranks(*network, 2, options, at::kFloat, 4);
    EXPECT_EQ(distance(weights[0], weights[1]), 0) << type;
    EXPECT_GT(distance(weights[0], weights_of(*make_initial_model(*network, three_classes(), 0))), 0) << type;
  }
}

TEST(DataParallel, ARankWithoutObjectsMakesTheSameCollectives) {
  for (const std::string& type : detector_names()) {
    const auto network = small_network(type);
    const std::array models{network->make_model(three_classes()), network->make_model(three_classes())};
    TrainOptions options = network->train_defaults();
    options.sync_batch_norm = true;
    const auto weights = on_ranks(2, [&](Communicator& ranks) {
      TrainStep step(*models[ranks.rank()], options, at::kCPU, ranks, 0);
      Random random(Stream::synthetic, {ranks.rank()});
      const Batch batch = network->example_batch(2, three_classes(), random);
      if (ranks.rank() == 1) batch.targets.as<BoxTargets>().labels.fill_(padded_row);
      for (int index = 0; index < 2; ++index)
        step.run([&] { return Batch(batch); }, index, 1, /*ends_epoch=*/index == 0);
      return weights_of(step.model());
    });
    EXPECT_EQ(distance(weights[0], weights[1]), 0) << type;
  }
}

class OverflowsOnDemand : public Model {
 public:
  at::Tensor weight = register_parameter("weight", at::ones({2}));
  NamedTensors losses(const Batch& batch) override { return {{"fit", (weight * batch.images.max()).sum()}}; }
  NamedTensors predict(const at::Tensor&) override { return {}; }
};

TEST(DataParallel, NamesABatchNormThatItCannotSynchronise) {
  const LogCapture log;
  on_ranks(2, [](Communicator& ranks) {
    OverflowsOnDemand model;
    model.register_module("own", std::make_shared<BatchNorm>(2));
    model.register_module("foreign", torch::nn::BatchNorm2d(2));
    const TrainStep step(model, {.sync_batch_norm = true}, at::kCPU, ranks, 0);
    return 0;
  });
  EXPECT_MENTIONS(log.text(), "leaves out foreign");
  EXPECT_FALSE(mentions(log.text(), "leaves out own"));
}

TEST(DataParallel, AnOverflowOnOneRankSkipsTheStepOnAll) {
  const auto outcomes = on_ranks(2, [](Communicator& ranks) {
    OverflowsOnDemand model;
    TrainStep step(model, {.precision = Precision::fp16}, at::kCPU, ranks, 0);
    step.run([&] { return Batch{at::full({1, 3, 1, 1}, ranks.rank() == 1 ? 1e36F : 1.0F)}; }, 0, 1);
    return std::pair(model.weight.sum().item<float>(), step.loss_scale().value());
  });
  for (const auto& [weights, scale] : outcomes) {
    EXPECT_EQ(weights, 2);
    EXPECT_EQ(scale, 32768);
  }
}

TEST(Watchdog, NamesARankThatLivesButKeepsTheOthersWaiting) {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::string> verdicts;
  const auto on_stuck = [&](const Verdict& verdict) {
    const std::scoped_lock lock(mutex);
    verdicts.push_back(verdict.message);
    changed.notify_all();
  };
  const auto work = [&](Communicator& ranks) {
    std::unique_lock lock(mutex);
    if (ranks.rank() == 2) changed.wait_for(lock, std::chrono::seconds(25), [&] { return verdicts.size() == 3; });
    lock.unlock();
    return ranks.total(1);
  };
  on_ranks(3, work, {.timeout_seconds = 3, .on_stuck = on_stuck});
  ASSERT_EQ(verdicts.size(), 3U);
  for (const std::string& verdict : verdicts) EXPECT_MENTIONS(verdict, "rank 2 is stuck");
}

/// Stands in for an NCCL that cannot reach the other ranks.
class UnreachableBackend : public c10d::Backend {
 public:
  UnreachableBackend(int rank, int size, std::shared_future<void> released)
      : Backend(rank, size), released_(std::move(released)) {}
  void eagerConnectSingleDevice(at::Device) override { released_.wait_for(std::chrono::seconds(25)); }

 private:
  std::shared_future<void> released_;
};

TEST(Watchdog, EndsAJobWhoseRanksAllHangInNcclsStartUp) {
  std::mutex mutex;
  std::vector<std::string> verdicts;
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  const auto on_stuck = [&](const Verdict& verdict) {
    const std::scoped_lock lock(mutex);
    verdicts.push_back(describe(RankFailure(verdict)));
    if (verdicts.size() == 2) release.set_value();
  };
  const auto unreachable = [&](const auto&, int rank, int size, auto) {
    return c10::make_intrusive<UnreachableBackend>(rank, size, released);
  };
  on_ranks(2, [](Communicator&) { return 0; },
           {.timeout_seconds = 2, .on_stuck = on_stuck, .instead_of_nccl = unreachable});
  ASSERT_EQ(verdicts.size(), 2U);
  for (const std::string& verdict : verdicts) {
    EXPECT_MENTIONS(verdict, "all ranks have waited in NCCL's start-up for 2 s");
    EXPECT_MENTIONS(verdict, "NCCL_SOCKET_IFNAME");
  }
}

// The store starts the first thread, and a socket that is none makes it fail.
TEST(ProcessGroup, SetsNcclsInterfaceBeforeItStartsAThread) {
  const ScopedVariable unset("NCCL_SOCKET_IFNAME", nullptr);
  const auto never_made = [](const auto&, int, int, auto) { return c10::intrusive_ptr<c10d::Backend>(); };
  EXPECT_FAILS(RunError, join_ranks({.listening_socket = 1 << 20}, {.instead_of_nccl = never_made}), "cannot listen");
  EXPECT_EQ(environment_variable("NCCL_SOCKET_IFNAME"), "lo");
}

TEST(Watchdog, GivesEveryRankTheErrorOfTheOneThatFailed) {
  const auto work = [](Communicator& ranks) {
    if (ranks.rank() == 1) throw InputError("a.jpg is damaged", "remove it");
    return ranks.total(1);
  };
  EXPECT_FAILS(RankFailure, on_ranks(2, work), "rank 1: a.jpg is damaged\n  hint: remove it");
}

#endif

}  // namespace
}  // namespace fovea::test
