#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/coco_checks.h>

namespace fovea {
namespace {

/// `box` was read as a corner and a size.
Box read_as(const Box& box, CocoBoxes layout) {
  if (layout == CocoBoxes::corners)
    return {.left = box.left, .top = box.top, .right = box.width(), .bottom = box.height()};
  if (layout == CocoBoxes::corner_and_size) return box;
  const double left = box.left - box.width() / 2;
  const double top = box.top - box.height() / 2;
  return {.left = left, .top = top, .right = left + box.width(), .bottom = top + box.height()};
}

/// What an annotation says of its box besides the box itself.
struct BoxEvidence {
  const CocoEntry* entry;
  std::optional<Box> outline;

  /// An area without an outline may be that of a mask, and so smaller than the box by any share.
  bool confirms(const Box& box) const {
    if (outline) return iou(box, *outline) > 0.8;
    return std::abs(box.area() - entry->area.value()) <= 0.01 * box.area();
  }

  /// The box may take in hidden parts, and a thin one may be off by a pixel.
  bool contradicts(const Box& box) const {
    const Box grown{.left = box.left - 2, .top = box.top - 2, .right = box.right + 2, .bottom = box.bottom + 2};
    if (!outline) return entry->area.value() > 2 * grown.area();
    return share_inside(*outline, grown) < 0.5 || box.area() > 5 * (outline->width() + 2) * (outline->height() + 2);
  }
};

std::vector<BoxEvidence> evidence_in(const std::vector<CocoEntry>& annotations) {
  std::vector<BoxEvidence> all;
  for (const CocoEntry& entry : annotations) {
    if (!entry.box || entry.error || entry.crowd || entry.rotation != 0) continue;
    const Box outline = entry.shape ? entry.shape->bounds() : Box();
    if (!outline.is_empty() || entry.area > 0)
      all.push_back({&entry, outline.is_empty() ? std::nullopt : std::optional(outline)});
  }
  return all;
}

void require_best_layout(const std::vector<BoxEvidence>& evidence, CocoBoxes layout, const std::string& origin) {
  for (const CocoBoxes other : {CocoBoxes::corner_and_size, CocoBoxes::corners, CocoBoxes::center_and_size}) {
    const auto speaks_for_it = [&](const BoxEvidence& one) {
      return one.confirms(read_as(*one.entry->box, other)) && !one.confirms(read_as(*one.entry->box, layout));
    };
    const auto count = std::ranges::count_if(evidence, speaks_for_it);
    if (2 * count <= std::ssize(evidence)) continue;
    const CocoEntry& first = *std::ranges::find_if(evidence, speaks_for_it)->entry;
    throw InputError(
        fmt::format("{}: {} of {} fit their polygons or areas only if 'bbox' is read as {}, such as [{}, {}, {}, {}] "
                    "of annotation {}",
                    origin, count, counted(evidence.size(), "box", "boxes"), name_of(other), first.box->left,
                    first.box->top, first.box->width(), first.box->height(), first.id),
        fmt::format("COCO's is [left, top, width, height]; set dataset.coco_boxes: {} to read these", name_of(other)));
  }
}

}  // namespace

void check_boxes(std::vector<CocoEntry>& annotations, CocoBoxes layout, const std::string& origin, Problems& problems) {
  const std::vector<BoxEvidence> evidence = evidence_in(annotations);
  require_best_layout(evidence, layout, origin);
  for (CocoEntry& entry : annotations) {
    if (!entry.box || layout == CocoBoxes::corner_and_size) continue;
    entry.box = read_as(*entry.box, layout);
    if (is_ordered(*entry.box) || entry.error) continue;
    entry.error =
        std::make_shared<const InputError>(fmt::format("{}: the box of annotation {} is reversed when it is read as {}",
                                                       origin, entry.id, name_of(layout)),
                                           "check dataset.coco_boxes");
  }

  std::vector<std::string> misfits;
  for (const BoxEvidence& one : evidence) {
    if (!one.contradicts(*one.entry->box)) continue;
    misfits.push_back(std::to_string(one.entry->id));
    problems.warn("boxes that do not fit their polygon, mask or area",
                  fmt::format("{}, annotation {}", origin, one.entry->id),
                  "one of the two is wrong, or they are in different units");
  }
  if (!misfits.empty())
    log::warn("{}: in {} of {}, the bbox does not fit the polygon, mask or area; the first ids are {}", origin,
              misfits.size(), counted(evidence.size(), "annotation"), first_few(misfits, 3));
}

void warn_of_files_with_two_ids(const std::vector<CocoImage>& images, const std::vector<Path>& paths,
                                const std::string& origin, Problems& problems) {
  const auto id_of = [&](size_t index) {
    return images[index].text_id.empty() ? std::to_string(images[index].id) : images[index].text_id;
  };
  std::unordered_map<std::string_view, size_t> first_with;
  std::vector<std::string> repeated;
  for (size_t index = 0; index < paths.size(); ++index) {
    const size_t first = first_with.emplace(paths[index].native(), index).first->second;
    if (first == index || paths[index].empty()) continue;
    repeated.push_back(fmt::format("{} (ids {} and {})", images[index].file_name, id_of(first), id_of(index)));
    problems.warn(
        "files that are two images of a COCO file", fmt::format("{}: {}", origin, repeated.back()),
        "each entry teaches that the other's objects are background; merge them, or restore the lost picture");
  }
  if (!repeated.empty())
    log::warn("{}: names {} twice: {}", origin, counted(repeated.size(), "file"), first_few(repeated, 3));
}

}  // namespace fovea
