#include <fovea/core/base/progress_bar.h>
#include <fovea/tools/run/stored_features.h>

namespace fovea {

namespace {

constexpr int64_t images_at_once = 16;

/// Each sample's `extra` is a Batch of one.
class FeatureRows : public Dataset {
 public:
  FeatureRows(std::vector<Batch> batches, size_t size) : batches_(std::move(batches)), size_(size) {}

  size_t size() const override { return size_; }

  Sample get(size_t index) const override {
    const Batch& stored = batches_.at(index / images_at_once);
    const auto row = static_cast<int64_t>(index % images_at_once);
    const Batch own =
        Batch{stored.images, stored.targets}.map([&](const at::Tensor& tensor) { return tensor.narrow(0, row, 1); });
    return {.info = stored.info.at(row), .extra = own};
  }

 private:
  std::vector<Batch> batches_;
  size_t size_;
};

Batch joined_rows(const std::vector<Sample>& samples, Random&) {
  std::vector<std::vector<at::Tensor>> rows;
  for (const Sample& sample : samples) rows.push_back(std::any_cast<const Batch&>(sample.extra).tensors());
  Batch batch = std::any_cast<const Batch&>(samples.at(0).extra).map([&, next = size_t{0}](const at::Tensor&) mutable {
    std::vector<at::Tensor> parts;
    for (const std::vector<at::Tensor>& row : rows) parts.push_back(row[next]);
    ++next;
    return at::cat(parts);
  });
  for (const Sample& sample : samples) batch.info.push_back(sample.info);
  return batch;
}

}  // namespace

bool features_fit(Model& model, const InputFormat& input, size_t images, at::Device device) {
  constexpr size_t most_numbers = size_t{1} << 28;
  const EvaluationScope evaluating(model);
  const at::Tensor blank = at::zeros({1, input.channels(), input.height, input.width}, at::device(device));
  return images * dynamic_cast<FrozenFeatures&>(model).features_of(blank).numel() <= most_numbers;
}

std::optional<StoredFeatures> store_features(const std::shared_ptr<const Dataset>& images, const Pipeline& pipeline,
                                             const std::shared_ptr<Model>& model, const Spec& spec, const Job& job) {
  const EvaluationScope evaluating(*model);
  const GpuSettingsScope as_in_evaluation(/*tf32=*/false, spec.train.cudnn_autotune);
  Loader loader(images, pipeline, sequential_plan(images->size(), images_at_once, {}),
                job.loader_options(spec.dataset, spec.seed));
  ProgressBar bar("features", images->size());
  std::vector<Batch> batches;
  while (std::optional<Batch> batch = loader.next()) {
    if (job.ranks->total(job.stop_requested && job.stop_requested() ? 1 : 0) > 0) return std::nullopt;
    batch->images = dynamic_cast<FrozenFeatures&>(*model)
                        .features_of(batch->images.to(job.device.device))
                        .to(at::kCPU, at::kFloat, false, /*copy=*/true);
    bar.show(batches.size() * images_at_once + batch->info.size());
    batches.push_back(std::move(*batch));
  }
  return StoredFeatures{std::make_shared<FeatureRows>(std::move(batches), images->size()),
                        {[](Sample sample, Random&) { return sample; }, joined_rows}};
}

}  // namespace fovea
