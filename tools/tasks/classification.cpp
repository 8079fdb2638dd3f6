#include <cmath>

#include <fmt/format.h>

#include <fovea/data/transforms/geometry.h>
#include <fovea/data/transforms/whole_resize.h>
#include <fovea/tools/tasks/classification.h>
#include <fovea/tools/tasks/drawing.h>

namespace fovea {

void ClassificationTask::suggest_spec(const DataSummary& data, SpecDraft& draft) const {
  Task::suggest_spec(data, draft);
  const double side = std::clamp(32 * std::ceil(data.mean_side() / 32), 128.0, 224.0);
  draft.set("model.input_size", Tree::list({side, side}),
            side < 224 ? "height and width; the images are small" : "height and width, as the backbone was trained");
  draft.set("train.batch_size", std::clamp<int64_t>(data.images / 8, 2, 32),
            "so that an epoch has eight steps or more");
}

bool ClassificationTask::augments_at_random() const {
  const ColourJitterOptions& colour = augment.colour;
  const double jitter = colour.chance * (colour.brightness + colour.contrast + colour.saturation + colour.hue);
  const double chances =
      augment.horizontal_flip + augment.vertical_flip + augment.erase + augment.mixup + augment.cutmix;
  return augment.random_crop || augment.rand_augment.operations > 0 || jitter + chances > 0;
}

void ClassificationTask::augment_for_distillation() {
  if (augment.mixup + augment.cutmix == 0) augment.cutmix = 1;
}

Pipeline ClassificationTask::training_pipeline(const InputFormat& input) const {
  return experimental::classification_training_pipeline(input, augment);
}

Pipeline ClassificationTask::evaluation_pipeline(const InputFormat& input) const {
  return {resize_whole_image(input), experimental::collate_labels};
}

Tree ClassificationTask::describe(const Result& result, const ClassTable& classes) const {
  const auto& found = std::any_cast<const ClassScores&>(result);
  Tree top = Tree::list();
  for (const int64_t index : found.top(5)) {
    top.items().push_back(
        Tree::map({{"class", classes.name(index)}, {"score", std::round(found.scores[index] * 1e6) / 1e6}}));
  }
  return Tree::map({{"class", top.items()[0].at("class")}, {"score", top.items()[0].at("score")}, {"top5", top}});
}

std::string ClassificationTask::summarize(const Result& result, const ClassTable& classes) const {
  const auto& found = std::any_cast<const ClassScores&>(result);
  const int64_t best = found.top(1)[0];
  return fmt::format("{}\t{:.4f}", classes.name(best), found.scores[best]);
}

void ClassificationTask::draw(const Result& result, const ClassTable& classes, cv::Mat& rgb) const {
  const auto& found = std::any_cast<const ClassScores&>(result);
  const int64_t best = found.top(1)[0];
  draw_caption(rgb, scored_name(classes, best, found.scores[best]), {0, 0}, class_colour(best));
}

std::optional<Task::Mistake> ClassificationTask::mistake(const Result& result, const Batch& batch,
                                                         int64_t index) const {
  const auto& found = std::any_cast<const ClassScores&>(result);
  const auto label = batch.targets.as<ClassTargets>().labels[index].item<int64_t>();
  const int64_t best = found.top(1)[0];
  if (best == label) return std::nullopt;
  ClassScores truth{std::vector<float>(found.scores.size())};
  truth.scores.at(label) = 1;
  return Mistake{1 + found.scores[best] - found.scores[label], truth};
}

void ClassificationTask::draw_targets(const Batch& batch, int64_t index, const ClassTable& classes,
                                      cv::Mat& rgb) const {
  const auto& targets = batch.targets.as<ClassTargets>();
  const auto label = targets.labels[index].item<int64_t>();
  std::string text = drawable_name(classes, label);
  if (const double share = targets.weights.defined() ? targets.weights[index].item<double>() : 1; share < 1)
    text +=
        fmt::format(" {:.0f}% + {}", 100 * share, drawable_name(classes, targets.mixed_labels[index].item<int64_t>()));
  draw_caption(rgb, text, {0, 0}, class_colour(label));
}

}  // namespace fovea
