#include <set>

#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/mask_census.h>
#include <fovea/data/formats/mask_coding.h>
#include <fovea/data/formats/masks.h>

namespace fovea {

namespace {

/// Void lies between things: it is in nearly every mask and beside nearly every class, and yet covers little.
bool looks_like_void(MaskValue value, const std::vector<MaskPair>& pairs, size_t values) {
  double masks = 0;
  double area = 0;
  std::set<MaskValue> neighbours;
  double count = 0;
  for (size_t index = 0; index < pairs.size(); index += 1 + pairs.size() / 200, ++count) {
    const cv::Mat_<MaskValue> mask = read_mask_file(pairs[index].mask, is_colour(value));
    const double share = cv::countNonZero(mask == value) / static_cast<double>(mask.total());
    masks += share > 0 ? 1 : 0;
    area += share;
    for (const MaskValue* pixel = mask[0]; pixel + 1 < mask[0] + mask.total(); ++pixel) {
      if (pixel[0] == value && pixel[1] != value) neighbours.insert(pixel[1]);
    }
  }
  return values > 3 && masks > 0.9 * count && area < 0.15 * count &&
         static_cast<double>(neighbours.size()) > 0.8 * static_cast<double>(values - 1);
}

void suggest_palette(const MaskCensus& census, SpecDraft& draft) {
  constexpr size_t most = 256;
  if (census.size() > most)
    throw InputError(fmt::format("the masks have {} colours, so they are no labels, or were smoothed", census.size()),
                     "resize masks only by nearest neighbour");
  for (int index = 0; const auto& entry : census) {
    const MaskValue colour = entry.first;
    draft.set(fmt::format("dataset.palette.class{}", index),
              Tree::list({colour >> 16 & 255, colour >> 8 & 255, colour & 255}),
              index == 0 ? "rename these; the name 'ignore' makes a colour void" : "");
    ++index;
  }
}

/// Takes the value that it finds to be void out of `census`.
void suggest_void(const std::vector<MaskPair>& pairs, MaskCensus& census, SpecDraft& draft) {
  const MaskValue last = census.rbegin()->first;
  const MaskValue before = census.size() > 2 ? std::next(census.rbegin())->first : last;
  if (last > before + 100 && !are_spread_greys(before, census.size() - 1)) {
    draft.set("dataset.ignore_index", last, "it lies far from the other values, so it is taken for void");
    census.erase(last);
    return;
  }
  for (const MaskValue value : {last, census.begin()->first}) {
    if (!looks_like_void(value, pairs, census.size())) continue;
    log::warn("the mask value {} looks like void, so it is ignored; if it is a class, remove dataset.ignore_index",
              value);
    draft.set("dataset.ignore_index", value,
              "it looks like void: it covers little, and yet borders nearly every class in nearly every mask");
    census.erase(value);
    return;
  }
}

}  // namespace

void MasksFormat::suggest_spec(const DatasetOptions& options, SpecDraft& draft) const {
  Problems told_later;
  const std::vector<MaskPair> pairs = pair_masks(options.sources(Split::train), options, {}, told_later);
  MaskCensus census = take_census(pairs, /*as_colours=*/false, told_later);
  if (census.empty()) return;
  if (is_colour(census.rbegin()->first))
    return suggest_palette(take_census(pairs, /*as_colours=*/true, told_later), draft);
  suggest_void(pairs, census, draft);
  draft.add_remark("dataset",
                   fmt::format("classes: [...]   # names for the values 0, 1, 2...; the masks have {} from {} to {}",
                               counted(census.size(), "value"), census.begin()->first, census.rbegin()->first));
}

}  // namespace fovea
