#include <atomic>
#include <future>
#include <latch>
#include <set>

#include <ATen/Parallel.h>

#include <fovea/data/image/cache.h>
#include <fovea/data/transforms/classification.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

/// Calls `on_get` and gives a tiny image labelled with its index.
class Numbered : public Dataset {
 public:
  explicit Numbered(std::function<void(size_t)> on_get) : on_get_(std::move(on_get)) {}
  size_t size() const override { return 100; }
  Sample get(size_t index) const override {
    on_get_(index);
    return {Image(cv::Mat(2, 2, CV_8UC3, cv::Scalar())), {}, static_cast<int64_t>(index)};
  }

 private:
  std::function<void(size_t)> on_get_;
};

Loader numbered_loader(std::function<void(size_t)> on_get, const LoaderOptions& options) {
  return {
      std::make_shared<Numbered>(std::move(on_get)), {compose({}), collate_labels}, sequential_plan(100, 4), options};
}

std::vector<size_t> next_indices(const BatchPlan& plan, int batches) {
  std::vector<size_t> indices;
  for (int batch = 0; batch < batches; ++batch) {
    if (const auto request = plan()) indices.insert(indices.end(), request->indices.begin(), request->indices.end());
  }
  return indices;
}

TEST(Loader, BatchesDependOnTheSeedAndNotOnWorkersOrTheCache) {
  cv::setNumThreads(0);
  const TempFolder folder;
  std::vector<Record> records;
  for (int index = 0; index < 13; ++index) {
    const std::string extension = index % 4 == 0 ? ".png" : ".jpg";
    records.push_back({folder.write(std::to_string(index) + extension,
                                    encoded(picture({90 + 20 * index, 130}, index + 1), extension)),
                       index});
  }
  const ClassificationAugmentOptions everything{
      .vertical_flip = 0.5, .colour = {0.3, 0.3, 0.3, 0.1}, .rand_augment = {2}, .erase = 0.5, .mixup = 1, .cutmix = 1};
  const auto batches = [&](int workers, size_t cache_bytes, int64_t seed) {
    Loader loader(std::make_shared<RecordDataset>(records, std::make_shared<ImageCache>(cache_bytes)),
                  classification_training_pipeline({32, 32}, everything), shuffled_plan(13, 4, 1, {}, 0, 0),
                  {workers, 3, seed});
    TensorMap tensors;
    for (int index = 0; index < 12; ++index) {
      for (const at::Tensor& tensor : loader.next().value().tensors()) tensors[std::to_string(tensors.size())] = tensor;
    }
    return tensors;
  };
  const TensorMap expected = batches(0, 0, 1);
  EXPECT_EQ(expected.at("0").scalar_type(), at::kByte);
  for (const int workers : {1, 2, 7}) {
    for (const size_t cache_bytes : {0, 200'000, 100'000'000})
      EXPECT_EQ(distance(batches(workers, cache_bytes, 1), expected), 0);
  }
  EXPECT_GT(distance(batches(0, 0, 2), expected), 0);
}

TEST(Loader, WorkersRunSideBySide) {
  std::latch all_four(4);  // with fewer threads the first batch would never come
  Loader loader = numbered_loader(
      [&](size_t index) {
        if (index < 4) all_four.arrive_and_wait();
      },
      {.workers = 4});
  EXPECT_TRUE(loader.next().value().targets.as<ClassTargets>().labels.equal(at::arange(4)));
}

TEST(Loader, WorksAheadByItsPrefetchAndNoFurther) {
  std::atomic<int> loaded = 0;
  std::latch three_batches(12);
  {
    Loader loader = numbered_loader(
        [&](size_t) {
          if (++loaded <= 12) three_batches.count_down();
        },
        {.workers = 3, .prefetch = 2});
    loader.next();
    three_batches.wait();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));  // room for a loader without a bound to go on
  }
  EXPECT_EQ(loaded, 12);
}

TEST(Loader, AFailureComesInItsBatchsTurnAndIsTheFirstOfThem) {
  Loader loader = numbered_loader(
      [](size_t index) {
        if (index == 5 || index == 6) throw InputError(fmt::format("sample {}", index));
      },
      {.workers = 3});
  EXPECT_TRUE(loader.next().has_value());
  EXPECT_FAILS(InputError, loader.next(), "sample 5");
}

TEST(BatchPlan, AnEpochRepeatsNothingAndTheNextIsShuffledAnew) {
  const BatchPlan plan = shuffled_plan(10, 3, 1, {}, 0, 0);
  const auto first = next_indices(plan, 3);
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), 9U);
  EXPECT_NE(next_indices(plan, 3), first);
  EXPECT_EQ(next_indices(shuffled_plan(2, 5, 1, {}, 0, 0), 1).size(), 5U);
}

TEST(BatchPlan, StartsAtAnyStepWithoutReplaying) {
  const BatchPlan from_start = shuffled_plan(23, 3, 2, {}, 0, 0);
  next_indices(from_start, 2 * 4);
  EXPECT_EQ(next_indices(shuffled_plan(23, 3, 2, {}, 0, 4), 10), next_indices(from_start, 10));
}

TEST(BatchPlan, RanksShareTheBatchesOfOneProcess) {
  const BatchPlan alone = shuffled_plan(23, 6, 1, {}, 0, 0);
  const std::array halves{shuffled_plan(23, 3, 1, {0, 2}, 0, 0), shuffled_plan(23, 3, 1, {1, 2}, 0, 0)};
  for (int step = 0; step < 8; ++step) {
    std::vector<size_t> joined = next_indices(halves[0], 1);
    std::ranges::copy(next_indices(halves[1], 1), std::back_inserter(joined));
    EXPECT_EQ(joined, next_indices(alone, 1));
  }
}

TEST(BatchPlan, EvaluationTakesEachSampleOnceOnAnyNumberOfRanks) {
  for (const int ranks : {1, 2, 3, 7}) {
    std::multiset<size_t> seen;
    for (int rank = 0; rank < ranks; ++rank) {
      for (const size_t index : next_indices(sequential_plan(5, 2, {rank, ranks}), 9)) seen.insert(index);
    }
    EXPECT_EQ(seen, (std::multiset<size_t>{0, 1, 2, 3, 4}));
  }
}

int64_t threads_of_this_process() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

TEST(Loader, ItsThreadsStartNoTeamsOfTheirOwn) {
  const int torch_threads = at::get_num_threads();
  at::set_num_threads(4);
  const int64_t before = threads_of_this_process();
  const auto copy_a_large_tensor = [](size_t) { at::zeros({1 << 18}).clone(); };
  Loader loader = numbered_loader(copy_a_large_tensor, {.workers = 3});
  while (loader.next()) continue;
  EXPECT_LE(threads_of_this_process() - before, 3 + 1) << "a sanitizer may add one";
  EXPECT_EQ(std::async(std::launch::async, at::get_num_threads).get(), 4) << "other threads keep their count";
  at::set_num_threads(torch_threads);
}

}  // namespace
}  // namespace fovea::test
