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

}  // namespace

std::string initial_spec(const std::string& network, const Path& data) {
  SpecDraft draft = draft_of_layout(network, data);
  Spec spec = read_draft(draft);
  spec.format->suggest_spec(spec.dataset, draft);
  spec = read_draft(draft);

  const Records train = read_training_split(spec);
  spec.task->check_truth(train.items, "dataset.train");
  const std::vector<std::string> classes = classes_to_learn(train);
  draft.set("dataset.classes", Tree::list_of(classes), "as found; what is left out here is not learnt");
  const DataSummary summary = summary_of(train);
  spec.task->suggest_spec(summary, draft);
  spec.network->suggest_spec(summary, draft);
  suggest_graphs(*spec.network, find_cuda_facts(), draft);

  log::info("{} in the format '{}', with {}: {}", counted(summary.images, "image"), spec.dataset.format,
            counted(classes.size(), "class", "classes"), first_few(classes, 12));
  return "# Written by 'fovea init'. 'fovea check' draws the augmented samples, and 'fovea info --spec-keys' lists "
         "every key.\n" +
         draft_text(draft, read_draft(draft).to_tree());
}

}  // namespace fovea
