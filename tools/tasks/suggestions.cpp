#include <fovea/tools/tasks/suggestions.h>

namespace fovea {

cv::Size2d suggest_input_size(const DataSummary& data, double mean_side, int multiple, const std::string& comment,
                              SpecDraft& draft) {
  const double zoom = mean_side / data.mean_side();
  const auto fitted = [&](double side) { return std::max(64.0, multiple * std::round(side * zoom / multiple)); };
  const cv::Size2d size(fitted(data.width), fitted(data.height));
  draft.set("model.input_size", Tree::list({size.height, size.width}), "height and width; " + comment);
  return size;
}

}  // namespace fovea
