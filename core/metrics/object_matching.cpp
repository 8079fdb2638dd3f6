#include <functional>

#include <fovea/core/metrics/object_matching.h>

namespace fovea {

namespace {

/// Overlaps as COCO defines them: IoU, but for a crowd the share of the detection inside it.
struct Overlaps {
  std::vector<double> detection_areas;
  std::vector<std::vector<double>> values;  ///< [detection][object]
  std::vector<bool> ignored;                ///< of each object, whatever its area
};

bool in_area_range(double area, size_t range) {
  constexpr std::array<std::array<double, 2>, coco::ranges> limits{
      {{0, 1e10}, {0, 32 * 32}, {32 * 32, 96 * 96}, {96 * 96, 1e10}}};
  return area >= limits[range][0] && area <= limits[range][1];
}

/// The same doubles as NumPy's linspace gives, since boxes on a pixel grid often lie exactly on a threshold.
double iou_threshold(size_t index) {
  const double rise = static_cast<double>(index) * ((0.95 - 0.5) / 9);
  return index + 1 == coco::thresholds ? 0.95 : 0.5 + rise;
}

coco::Matches match_greedily(const ClassInImage& image, const Overlaps& overlaps) {
  const size_t objects = image.objects.size();
  coco::Matches matches{std::vector<coco::Outcomes>(overlaps.values.size())};
  // Most detections are near one object at most.
  std::vector<std::vector<size_t>> near(overlaps.values.size());
  for (size_t detection = 0; detection < near.size(); ++detection) {
    for (size_t object = 0; object < objects; ++object) {
      if (overlaps.values[detection][object] >= iou_threshold(0)) near[detection].push_back(object);
    }
  }
  std::vector<char> counts(objects);
  std::vector<char> taken(objects);
  for (size_t range = 0; range < coco::ranges; ++range) {
    for (size_t object = 0; object < objects; ++object)
      counts[object] = !overlaps.ignored[object] && in_area_range(image.objects[object]->area, range);
    matches.wanted[range] = std::ranges::count(counts, true);
    for (size_t threshold = 0; threshold < coco::thresholds; ++threshold) {
      std::ranges::fill(taken, false);
      const double least = iou_threshold(threshold);
      for (size_t detection = 0; detection < overlaps.values.size(); ++detection) {
        // An object that counts beats any that does not; of equal overlaps, the later wins.
        const std::vector<double>& overlap = overlaps.values[detection];
        const auto merit = [&](size_t object) { return std::pair<bool, double>(counts[object], overlap[object]); };
        std::optional<size_t> best;
        for (const size_t object : near[detection]) {
          if (!taken[object] && overlap[object] >= least && (!best || merit(object) >= merit(*best))) best = object;
        }
        MatchOutcome& outcome = matches.outcomes[detection][range][threshold];
        if (best) {
          taken[*best] = image.objects[*best]->role != Object::Role::crowd;
          outcome = counts[*best] ? MatchOutcome::right : MatchOutcome::ignored;
        } else {
          outcome =
              in_area_range(overlaps.detection_areas[detection], range) ? MatchOutcome::wrong : MatchOutcome::ignored;
        }
      }
    }
  }
  return matches;
}

std::span<const Detection* const> scored_detections(const ClassInImage& image) {
  return std::span(image.detections).first(std::min(image.detections.size(), coco::max_detections));
}

RunMask mask_of(const Object& object, int height, int width) {
  if (object.shape) return object.shape->mask(height, width);
  const auto& [left, top, right, bottom] = object.box;
  return Polygon(std::array{left, top, right, top, right, bottom, left, bottom}).rasterize(height, width);
}

}  // namespace

coco::Matches coco::match_boxes(const ClassInImage& image) {
  Overlaps overlaps;
  for (const Object* object : image.objects) overlaps.ignored.push_back(object->role != Object::Role::wanted);
  for (const Detection* detection : scored_detections(image)) {
    overlaps.detection_areas.push_back(detection->box.area());
    std::vector<double>& row = overlaps.values.emplace_back();
    for (const Object* object : image.objects) {
      row.push_back(object->role == Object::Role::crowd ? share_inside(detection->box, object->box)
                                                        : iou(detection->box, object->box));
    }
  }
  return match_greedily(image, overlaps);
}

coco::Matches coco::match_masks(const ClassInImage& image, int height, int width) {
  Overlaps overlaps;
  std::vector<Box> bounds;
  for (const Detection* detection : scored_detections(image)) {
    overlaps.detection_areas.push_back(static_cast<double>(detection->mask.value().area()));
    overlaps.values.emplace_back(image.objects.size());
    bounds.push_back(detection->mask->bounds());
  }
  for (size_t column = 0; column < image.objects.size(); ++column) {
    const Object& object = *image.objects[column];
    overlaps.ignored.push_back(object.role != Object::Role::wanted || !object.shape);
    if (bounds.empty()) continue;
    const RunMask mask = mask_of(object, height, width);
    const Box box = mask.bounds();
    const auto area = static_cast<double>(mask.area());
    for (size_t row = 0; row < bounds.size(); ++row) {
      if (bounds[row].clipped_to(box).is_empty()) continue;
      const auto shared = static_cast<double>(shared_area(*image.detections[row]->mask, mask));
      overlaps.values[row][column] =
          shared / (overlaps.detection_areas[row] + (object.role == Object::Role::crowd ? 0 : area - shared));
    }
  }
  return match_greedily(image, overlaps);
}

voc::Matches voc::match_boxes(const ClassInImage& image, const Rule& rule) {
  const auto counts = [&](const Object* object) {
    return object->role == Object::Role::wanted && rule.admits(object->box);
  };
  Matches matches{.wanted = std::ranges::count_if(image.objects, counts)};
  std::vector<const Object*> taken;
  for (const Detection* detection : image.detections) {
    const Object* best = nullptr;
    double best_iou = 0;
    bool in_crowd = false;
    for (const Object* object : image.objects) {
      if (object->role == Object::Role::crowd) {
        in_crowd |= share_inside(detection->box, object->box) >= rule.iou;
      } else if (const double overlap = iou(detection->box, object->box); overlap >= rule.iou && overlap > best_iou) {
        best = object;
        best_iou = overlap;
      }
    }
    if (best != nullptr && counts(best)) {
      const bool is_first = std::ranges::count(taken, best) == 0;
      if (is_first) taken.push_back(best);
      matches.outcomes.push_back(is_first ? MatchOutcome::right : MatchOutcome::wrong);
    } else {
      matches.outcomes.push_back(best != nullptr || in_crowd || !rule.admits(detection->box) ? MatchOutcome::ignored
                                                                                             : MatchOutcome::wrong);
    }
  }
  return matches;
}

}  // namespace fovea
