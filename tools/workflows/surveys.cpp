#include <map>
#include <mutex>

#include <fovea/core/base/parallel.h>
#include <fovea/core/base/progress_bar.h>
#include <fovea/core/model/box_targets.h>
#include <fovea/data/image/decode.h>
#include <fovea/data/transforms/geometry.h>
#include <fovea/tools/workflows/surveys.h>

namespace fovea {

namespace {

std::vector<Object> wanted_objects(const Record& record) {
  std::vector<Object> objects = record.truth ? record.truth->objects : std::vector<Object>();
  std::erase_if(objects,
                [](const Object& object) { return object.role != Object::Role::wanted || object.box.is_empty(); });
  return objects;
}

}  // namespace

std::vector<int64_t> class_counts(const std::vector<Record>& records, int64_t classes) {
  std::vector<int64_t> counts(classes);
  std::mutex mutex;
  const auto count = [&](size_t index) {
    const Record& record = records[index];
    std::vector<int64_t> labels;
    for (const Object& object : wanted_objects(record)) labels.push_back(object.label);
    if (record.read_mask) {
      std::vector<bool> present(classes);
      for (const int16_t label : cv::Mat_<int16_t>(record.read_mask())) {
        if (label == ignored_pixel || present[label]) continue;
        present[label] = true;
        labels.push_back(label);
      }
    } else if (!record.truth && record.label >= 0) {
      labels.push_back(record.label);
    }
    const std::scoped_lock lock(mutex);
    for (const int64_t label : labels) ++counts.at(label);
  };
  for_each_on_threads(records.size(), count, "counting classes");
  return counts;
}

void find_duplicates(const std::vector<NamedSplit>& splits, Problems& found) {
  if (splits.size() < 2) return;
  struct Occurrence {
    const NamedSplit* split;
    const Path* image;
  };
  std::unordered_map<size_t, Occurrence> first_with;
  for (const NamedSplit& split : splits) {
    std::vector<size_t> hashes(split.records.size());
    for_each_on_threads(
        hashes.size(),
        [&](size_t index) {
          hashes[index] =
              std::hash<std::string>()(read_image_bytes(split.records[index].image, split.records[index].read_image));
        },
        "looking for duplicates");
    for (size_t index = 0; index < hashes.size(); ++index) {
      const Path& image = split.records[index].image;
      const Occurrence& first = first_with.emplace(hashes[index], Occurrence{&split, &image}).first->second;
      if (first.split == &split) continue;
      found.warn("images shared between splits",
                 *first.image == image
                     ? fmt::format("{} is in {} and in {}", image.string(), first.split->name, split.name)
                     : fmt::format("{} ({}) is a copy of {} ({})", image.string(), split.name, first.image->string(),
                                   first.split->name),
                 "they flatter the scores; keep each in one split");
    }
  }
}

void find_unmatched_boxes(const std::vector<Record>& records, const ClassTable& classes, Model& model,
                          const InputFormat& input, Problems& found) {
  const EvaluationScope evaluating(model);
  const std::optional<BoxReach> reach = model.box_reach(input.height, input.width);
  if (!reach) return;
  ProgressBar bar("matching boxes", records.size());
  for (size_t done = 0; const Record& record : records) {
    bar.show(done++);
    std::vector<Object> objects = wanted_objects(record);
    if (objects.empty()) continue;
    const cv::Size size(record.truth->width, record.truth->height);
    const cv::Size placed = placement_for(input, size).target.size();
    const double zoom_x = 1.0 * placed.width / size.width;
    const double zoom_y = 1.0 * placed.height / size.height;
    std::vector<double> edges;
    std::vector<int64_t> labels;
    for (Object& object : objects) {
      const Box& box = object.box = object.box.clipped_to(whole_image(size.width, size.height));
      edges.insert(edges.end(), {box.left * zoom_x, box.top * zoom_y, box.right * zoom_x, box.bottom * zoom_y});
      labels.push_back(object.label);
    }
    const at::Tensor matched =
        reach->matches({at::tensor(edges, at::kFloat).view({1, -1, 4}), at::tensor(labels, at::kLong).unsqueeze(0)})[0];
    for (size_t row = 0; row < objects.size(); ++row) {
      if (matched[static_cast<int64_t>(row)].item<bool>()) continue;
      const Box& box = objects[row].box;
      found.warn(
          "boxes that " + reach->failure,
          fmt::format("{}: the {} at ({:.0f}, {:.0f}) is {:.1f} x {:.1f} input pixels", record.image.string(),
                      classes.name(objects[row].label), box.left, box.top, box.width() * zoom_x, box.height() * zoom_y),
          reach->hint);
    }
  }
}

}  // namespace fovea
