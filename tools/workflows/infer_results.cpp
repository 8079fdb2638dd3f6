#include <fmt/format.h>

#include <fovea/core/base/json.h>
#include <fovea/core/base/log.h>
#include <fovea/tools/workflows/infer_results.h>

namespace fovea {

namespace {

/// People correct predicted labels in place. predictions.json is written last, so what is newer has been edited.
void refuse_to_lose_edits(const Path& output) {
  namespace fs = std::filesystem;
  if (!fs::exists(output / "predictions.json")) return;
  const auto finished = fs::last_write_time(output / "predictions.json");
  for (const char* folder : {"labels", "masks"}) {
    if (!fs::is_directory(output / folder)) continue;
    for (const auto& entry : fs::recursive_directory_iterator(output / folder)) {
      if (!entry.is_regular_file() || entry.last_write_time() <= finished) continue;
      throw InputError(
          entry.path().string() + " has changed since 'fovea infer' wrote this folder, and could be overwritten",
          "choose a new folder with -o");
    }
  }
}

}  // namespace

// A dataset's own masks and labels often lie in folders of these names, so only a marked folder is written over.
InferResults::InferResults(const LoadedModel& model, const InferOptions& options, InferCallback on_result)
    : options_(options),
      classes_(model.card.classes),
      task_(tasks().make(model.network->task())),
      on_result_(std::move(on_result)) {
  const Path marker = options.output / ".fovea-infer";
  if (std::filesystem::exists(marker)) {
    refuse_to_lose_edits(options.output);
    std::filesystem::remove(options.output /
                            "predictions.json");  // so that a killed run's files are not taken for edits
    return;
  }
  std::vector<const char*> names{"predictions.json", "coco.json"};
  names.insert(names.end(), subfolders.begin(), subfolders.end());
  for (const char* name : names) {
    if (!std::filesystem::exists(options.output / name) || std::filesystem::is_empty(options.output / name)) continue;
    throw InputError(fmt::format("{} exists, and 'fovea infer' did not write it", (options.output / name).string()),
                     "choose a new folder with -o");
  }
  write_file(marker, "");
}

void InferResults::add(const Origin& origin, const Result& unfiltered, cv::Mat& rgb) {
  const Result result = task_->thresholded(unfiltered, options_.threshold);
  Tree& entry = entries_.items().emplace_back(Tree::map({{"image", origin.name}}));
  if (origin.frame) entry.add("frame", *origin.frame);
  for (const Tree& found :
       {task_->describe(result, classes_), task_->write_files(result, classes_, options_.output, origin.stem)}) {
    for (const std::string& key : found.keys()) entry.add(key, found.at(key));
  }
  if (const auto rows = task_->coco_results(result, classes_)) {
    std::string& text = coco_rows_ ? *coco_rows_ : coco_rows_.emplace();
    for (const Tree& found : rows->items()) {
      Tree row = Tree::map({{"image_id", origin.id}, {"file_name", origin.name}});
      if (origin.frame) row.add("frame", *origin.frame);
      for (const std::string& key : found.keys()) row.add(key, found.at(key));
      text += (text.empty() ? "\n" : ",\n") + to_json(row);
    }
  }
  if (options_.overlays) task_->draw(result, classes_, rgb);
  if (on_result_)
    on_result_(origin.frame ? fmt::format("{}:{}", origin.name, *origin.frame) : origin.name,
               task_->summarize(result, classes_));
}

void InferResults::add_failure(const std::string& name, const InputError& problem) {
  log::warn("{}{}", problem.what(), problem.hint().empty() ? "" : "\n  hint: " + problem.hint());
  entries_.items().push_back(Tree::map({{"image", name}, {"error", problem.what()}}));
  ++failures_;
}

void InferResults::finish(size_t files) {
  write_file(options_.output / "predictions.json", to_pretty_json(entries_));
  if (coco_rows_) write_file(options_.output / "coco.json", "[" + *coco_rows_ + "\n]\n");
  log::info("wrote the results of {}{} to {}", counted(entries_.items().size() - failures_, "image"),
            coco_rows_ ? fmt::format(", from a --threshold of {} up,", options_.threshold) : "",
            options_.output.string());
  if (failures_ > 0) {
    throw InputError(fmt::format("{} of {} could not be read", failures_, counted(files, "file")),
                     "they are named above, and have an \"error\" in predictions.json");
  }
}

}  // namespace fovea
