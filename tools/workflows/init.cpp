#include <fovea/core/base/log.h>
#include <fovea/core/io/yaml.h>
#include <fovea/core/spec/references.h>
#include <fovea/models/networks.h>
#include <fovea/tools/init/dataset_layout.h>
#include <fovea/tools/init/draft_text.h>
#include <fovea/tools/init/summary.h>
#include <fovea/tools/run/graph_advice.h>
#include <fovea/tools/spec/spec.h>
#include <fovea/tools/workflows/init.h>

namespace fovea {

namespace {

/// Roboflow declares the parent of its categories as number 0, which no object has.
std::vector<std::string> classes_to_learn(const Records& train) {
  std::vector<std::string> names = train.classes.names();
  const auto has_the_first = [](const Record& record) {
    return !record.truth || std::ranges::count(record.truth->objects, 0, &Object::label) > 0;
  };
  if (train.classes.ids().at(0) == 0 && std::ranges::none_of(train.items, has_the_first)) names.erase(names.begin());
  return names;
}

/// Any .txt files beside images are taken for KITTI's, so YOLO's get here, and would fill a screen with their lines.
Records read_training_split(const Spec& spec) {
  try {
    return spec.format->read_or_throw(spec.dataset.sources(Split::train), spec.dataset, std::nullopt);
  } catch (const InputError& error) {
    if (describe(error).find("YOLO's format") == std::string::npos) throw;
    throw InputError(
        spec.dataset.root.value_or("").string() + ": has labels in YOLO's format, which Fovea does not read",
        "export them as COCO, Pascal VOC or KITTI");
  }
}

SpecDraft draft_of_layout(const std::string& network, const Path& data) {
  const Tree layout = recognize_layout(data, networks().make(network)->task());
  SpecDraft draft;
  draft.set("model.type", network);
  draft.set("model.inherit", true, "where pretrained is a Fovea checkpoint, unset keys come from it");
  draft.set("dataset.root", weakly_canonical(absolute(data)).string());
  for (const std::string& key : layout.keys()) draft.set("dataset." + key, layout.at(key));
  if (const Tree* share = layout.find("val_fraction")) {
    draft.set("dataset.val_fraction", *share, "there is no validation split, so this share is held out");
    draft.set("dataset.val_by", "content", "the split survives renaming, and copies stay together");
  }
  return draft;
}

/// It goes through its text, so that what is checked is what the user gets.
Spec read_draft(const SpecDraft& draft) {
  return spec_from_tree(resolve_references(parse_yaml(draft_text(draft, {}), {"the new spec"})));
}

/// A draft that has only the data's layout, with what it reads as.
struct DraftedData {
  SpecDraft draft;
  Spec spec;
  Records train;
};

DraftedData read_data_for(const std::string& network, const Path& data) {
  SpecDraft draft = draft_of_layout(network, data);
  Spec spec = read_draft(draft);
  spec.format->suggest_spec(spec.dataset, draft);
  spec = read_draft(draft);
  return {.draft = draft, .spec = spec, .train = read_training_split(spec)};
}

bool has_mostly_outlines(const Records& train) {
  int64_t lead = 0;
  for (const Record& record : train.items) {
    if (!record.truth) continue;
    for (const Object& object : record.truth->objects) lead += object.shape ? 1 : -1;
  }
  return lead > 0;
}

DraftedData read_data_for_any_network(const Path& data, experimental::Preset preset) {
  DraftedData found = read_data_for(network_for_layout(data, preset), data);
  if (found.spec.network->task() == "detection" && has_mostly_outlines(found.train)) {
    log::info("the objects have outlines, so their masks are learnt too");
    found = read_data_for(first_network_for("instances", preset).value(), data);
  }
  log::info("the labels are in the format '{}', so the network is {}; 'fovea init NETWORK DIR' chooses another",
            found.spec.dataset.format, found.spec.network->options.type);
  return found;
}

}  // namespace

std::string experimental::preset_spec(const Path& data, const InitOptions& options) {
  auto [draft, spec, train] =
      options.network ? read_data_for(*options.network, data) : read_data_for_any_network(data, options.preset);
  spec.task->check_truth(train.items, "dataset.train");
  const std::vector<std::string> classes = classes_to_learn(train);
  draft.set("dataset.classes", Tree::list_of(classes), "as found; what is left out here is not learnt");

  const CudaFacts facts = options.device == DeviceChoice::cpu ? CudaFacts{} : find_cuda_facts();
  draft.goal = {.preset = options.preset, .has_gpu = options.device == DeviceChoice::cuda || !gpu_obstacle(facts, 0)};
  if (options.device != DeviceChoice::automatic) draft.set("device", name_of(options.device));
  const DataSummary summary = summary_of(train);
  spec.task->suggest_spec(summary, draft);
  spec.network->suggest_spec(summary, draft);
  suggest_graphs(*spec.network, facts, draft);

  log::info("{} in the format '{}', with {}: {}", counted(summary.images, "image"), spec.dataset.format,
            counted(classes.size(), "class", "classes"), first_few(classes, 12));
  return fmt::format(
      "# Written by 'fovea init' with the preset '{}', for a {}.\n"
      "# 'fovea check' draws the augmented samples, and 'fovea info --spec-keys' lists every key.\n{}",
      name_of(options.preset), draft.goal.has_gpu ? "GPU" : "CPU", draft_text(draft, read_draft(draft).to_tree()));
}

std::string initial_spec(const std::string& network, const Path& data) {
  return experimental::preset_spec(data, {.network = network});
}

}  // namespace fovea
