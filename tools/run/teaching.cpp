#include <fovea/core/base/cipher.h>
#include <fovea/core/base/digest.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/parallel.h>
#include <fovea/core/train/uploader.h>
#include <fovea/core/weights/file_kind.h>
#include <fovea/data/problems.h>
#include <fovea/data/walk.h>
#include <fovea/tools/run/pixel_survey.h>
#include <fovea/tools/run/published_model.h>
#include <fovea/tools/run/teaching.h>

namespace fovea {

namespace {

Checkpoint teachers_checkpoint(const Path& path, const Spec& spec) {
  const std::string origin = "train.distill.teacher is " + path.string();
  if (!exists(path) || is_directory(path))
    throw InputError(origin + ", which is no file", "name a checkpoint, such as RUN/checkpoints/best.safetensors");
  require_teacher_of_another_run(spec);
  const InputFile file = open_with_key(path, spec.key);
  if (identify_file(file) == FileKind::other)
    throw InputError(origin + ", which is no checkpoint",
                     "an export cannot teach; name the checkpoint that it was made from");
  return Checkpoint::from_file(read_weight_file(file), path);
}

LoadedModel load_teacher(const WeightsSource& source, const Spec& spec, at::Device device) {
  if (const auto* name = std::get_if<HubName>(&source))
    return model_of(published_checkpoint(*name, Headless::taken), name->text(), device);
  const Path& path = std::get<Path>(source);
  return model_of(teachers_checkpoint(path, spec), path, device);
}

std::shared_ptr<const Dataset> open_unlabeled(const Spec& spec) {
  const std::string key = "train.distill.unlabeled";
  std::vector<Record> records;
  for (const Path& folder : spec.train.distill.unlabeled) {
    const FileListing listing = walk(folder, key, spec.dataset.follow_file_links);
    listing.require_images(key);
    for (const std::string& name : listing.images) records.push_back({.image = listing.root / name});
  }
  if (records.empty()) return nullptr;

  const bool decodes = spec.dataset.skip_unreadable > 0;
  Problems problems;
  const auto inspect = [&](size_t index) {
    Record& record = records[index];
    problems.attempt(kinds::unreadable_image, record.image, [&] {
      decodes ? require_decodable(Image::open(record.image), spec.network->options) : void(upright_size(record));
      record.fingerprint = image_fingerprint(record);
    });
  };
  for_each_on_threads(records.size(), inspect, "reading unlabelled images");
  const double spoilt_share = static_cast<double>(problems.spoilt_samples()) / static_cast<double>(records.size());
  if (spoilt_share > spec.dataset.skip_unreadable)
    problems.raise("to leave such images of " + key + " out, raise dataset.skip_unreadable to their share");
  for (const Problem& problem : problems.errors()) log::warn("skipping an unlabelled image: {}", problem.message);
  std::erase_if(records, [&](const Record& record) { return problems.is_spoilt(record.image); });
  return std::make_shared<RecordDataset>(std::move(records));
}

std::vector<uint64_t> fingerprints_in(const std::shared_ptr<const Dataset>& images) {
  std::vector<uint64_t> fingerprints;
  for (size_t index = 0; images && index < images->size(); ++index)
    fingerprints.push_back(images->fingerprint(index).value_or(0));
  return fingerprints;
}

}  // namespace

void require_teacher_of_another_run(const Spec& spec) {
  const auto& teacher = spec.train.distill.teacher;
  const Path* path = teacher ? std::get_if<Path>(&*teacher) : nullptr;
  if (path != nullptr && weakly_canonical(*path).parent_path() == weakly_canonical(spec.results_dir / "checkpoints"))
    throw InputError(fmt::format("train.distill.teacher is {}, which this run itself writes", path->string()),
                     "train the student into another folder, with -r");
}

std::optional<Teaching> open_teaching(const Spec& spec, at::Device device) {
  const std::optional<WeightsSource>& teacher = spec.train.distill.teacher;
  if (!teacher) return std::nullopt;
  std::shared_ptr<const Dataset> unlabeled = open_unlabeled(spec);
  return Teaching{load_teacher(*teacher, spec, device), std::move(unlabeled)};
}

Distiller Teaching::distiller(const Spec& spec, const std::shared_ptr<Model>& student,
                              const ClassTable& classes) const {
  const auto described = [](const Network& network, const std::shared_ptr<Model>& model, const ClassTable& own) {
    return DistilledModel{
        .model = model, .input = network.options.input_format(), .classes = own, .task = network.task()};
  };
  return {described(*spec.network, student, classes), described(*teacher.network, teacher.model, teacher.card.classes),
          spec.train.distill};
}

std::unique_ptr<Loader> Teaching::unlabeled_loader(const Spec& spec, const Job& job, int64_t first_step) const {
  if (!unlabeled) return nullptr;
  Pipeline pipeline = spec.task->unlabeled_pipeline(spec.network->options.input_format());
  pipeline.collate = [collate = pipeline.collate, device = job.device.device](std::vector<Sample> samples,
                                                                              Random& random) {
    return collated_pinned([&] { return Batch{collate(std::move(samples), random).images}; }, device);
  };
  const int64_t seed = ~spec.seed;  // or each would be augmented just as the labelled image of its index
  const int64_t batch_size = spec.train.distill.unlabeled_batch_size.value_or(spec.train.batch_size);
  return std::make_unique<Loader>(
      unlabeled, pipeline,
      shuffled_plan(unlabeled->size(), batch_size, spec.train.accumulate, job.shard(), seed, first_step),
      job.loader_options(spec.dataset, seed));
}

void Teaching::add_images_to(ImageMemory& trained_on) const {
  trained_on.add(fingerprints_in(unlabeled));
  trained_on.add_all_of(teacher.card.trained_on);
  const bool is_of_format_1 = teacher.card.trained_on.empty() && !teacher.card.progress.is_null();
  if (is_of_format_1) trained_on.mark_as_partial();
}

int64_t Teaching::digest() const {
  Digest digest;
  for (const auto& [name, weight] : weights_of(*teacher.model)) {
    if (teacher.card.classes.size() == 0 && name.starts_with("head.")) continue;  // it was never loaded
    const at::Tensor values = weight.detach().cpu().contiguous();
    digest.add(std::string_view(static_cast<const char*>(values.const_data_ptr()), values.nbytes()));
  }
  for (const uint64_t fingerprint : fingerprints_in(unlabeled)) digest.add(fingerprint);
  return static_cast<int64_t>(digest.value());
}

}  // namespace fovea
