#include <fmt/format.h>

#include <fovea/core/base/text.h>
#include <fovea/tools/tasks/suggestions.h>

namespace fovea {

void suggest_epochs(const DataSummary& data, int64_t images_seen, SpecDraft& draft) {
  draft.set("train.epochs", std::clamp<int64_t>(images_seen / data.images, 12, 30),
            "for " + counted(data.images, "image"));
}

void suggest_rare_validation(const DataSummary& data, SpecDraft& draft) {
  for (const char* key : {"train.validate_every", "train.checkpoint_every"})
    draft.set(key, data.images < 1000 ? 3 : 1, "epochs");
}

cv::Size2d suggest_input_size(const DataSummary& data, double mean_side, int multiple, const std::string& comment,
                              SpecDraft& draft) {
  const double zoom = mean_side / data.mean_side();
  const auto fitted = [&](double side) { return std::max(64.0, multiple * std::round(side * zoom / multiple)); };
  const cv::Size2d size(fitted(data.width), fitted(data.height));
  draft.set("model.input_size", Tree::list({size.height, size.width}), "height and width; " + comment);
  return size;
}

}  // namespace fovea
