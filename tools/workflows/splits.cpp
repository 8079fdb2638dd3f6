#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include <fovea/core/base/log.h>
#include <fovea/tools/workflows/splits.h>

namespace fovea {
namespace {

Records read_records(const Spec& spec, Split split, const std::optional<ClassTable>& classes) {
  Records records = spec.format->read(required_sources(spec, split), spec.dataset, classes);
  spec.task->check_truth(records.items, "dataset." + name_of(split));
  return records;
}

std::vector<Record> hold_out_validation(const Spec& spec, std::vector<Record>& train, double fraction) {
  std::vector<Record> held = hold_out(train, fraction, spec.seed);
  if (held.empty()) throw InputError("dataset.val_fraction holds out nothing: no class has two images", "add images");
  spec.task->check_truth(held, "dataset.val_fraction");
  return held;
}

void warn_of_empty_classes(const Records& train) {
  std::vector<bool> present(train.classes.size());
  for (const Record& record : train.items) {
    if (record.label < 0 || record.truth) return;
    present[record.label] = true;
  }
  std::vector<std::string> absent;
  for (int64_t index = 0; index < train.classes.size(); ++index) {
    if (!present[index]) absent.push_back(train.classes.name(index));
  }
  if (!absent.empty()) log::warn("dataset.train has no image of: {}", first_few(absent, 10));
}

void warn_of_shared_images(const std::vector<Record>& train, const std::vector<Record>& val) {
  std::unordered_set<std::string_view> in_val;
  for (const Record& record : val) in_val.insert(record.image.native());
  const auto shared =
      std::ranges::count_if(train, [&](const Record& record) { return in_val.contains(record.image.native()); });
  if (shared > 0)
    log::warn("dataset.train and dataset.val share {}, which flatters the scores", counted(shared, "image"));
}

}  // namespace

std::vector<Source> required_sources(const Spec& spec, Split split) {
  std::vector<Source> sources = spec.dataset.sources(split);
  if (!sources.empty()) return sources;
  throw InputError(fmt::format("dataset.{} is not set", name_of(split)),
                   fmt::format("add {}: {{images: FOLDER}} under dataset{}", name_of(split),
                               split == Split::val ? ", or val_fraction: 0.2" : ""));
}

TrainingData open_training_data(const Spec& spec) {
  const DatasetOptions& options = spec.dataset;
  Records train = read_records(spec, Split::train,
                               options.classes.empty() ? std::nullopt : std::optional(ClassTable(options.classes)));
  warn_of_empty_classes(train);
  std::vector<Record> val;
  if (options.val_fraction) val = hold_out_validation(spec, train.items, *options.val_fraction);
  if (!options.val.empty()) val = read_records(spec, Split::val, train.classes).items;
  warn_of_shared_images(train.items, val);
  log::info("data: {} to train on, {} to validate on; {}: {}", counted(train.items.size(), "image"), val.size(),
            counted(train.classes.size(), "class", "classes"), first_few(train.classes.names(), 12));

  const auto cache =
      options.cache_gb > 0 ? std::make_shared<ImageCache>(static_cast<size_t>(options.cache_gb * 1e9)) : nullptr;
  int64_t digest = 0;
  for (const Record& record : val) digest ^= name_hash(record);
  return {train.classes, std::make_shared<RecordDataset>(std::move(train.items), cache),
          val.empty() ? nullptr : std::make_shared<RecordDataset>(std::move(val), cache), digest};
}

std::shared_ptr<const Dataset> open_split(const Spec& spec, Split split, const ClassTable& classes) {
  if (split == Split::test || !spec.dataset.val_fraction) {
    return std::make_shared<RecordDataset>(read_records(spec, split, classes).items);
  }
  std::vector<Record> train = read_records(spec, Split::train, classes).items;
  std::vector<Record> val = hold_out_validation(spec, train, *spec.dataset.val_fraction);
  return std::make_shared<RecordDataset>(std::move(split == Split::train ? train : val));
}

}  // namespace fovea
