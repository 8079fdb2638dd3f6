#include <mutex>
#include <set>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/parallel.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/mask_census.h>
#include <fovea/data/image/image.h>

namespace fovea {
namespace {

constexpr size_t max_mask_values = 4096;

std::set<MaskValue> values_in(const cv::Mat_<MaskValue>& mask, const Path& path) {
  std::set<MaskValue> values;
  MaskValue previous = -1;
  for (const MaskValue value : std::span(mask[0], mask.total())) {
    if (value == std::exchange(previous, value) || !values.insert(value).second || values.size() <= max_mask_values)
      continue;
    throw InputError(fmt::format("{}: has over {} different values, as a photo has and a mask does not", path.string(),
                                 max_mask_values),
                     "check that images and labels are not swapped");
  }
  return values;
}

/// For each palette index, the colours that it stands for, each with the first pair in which it does.
using IndexColours = std::map<MaskValue, std::map<MaskValue, size_t>>;

void keep_first(std::map<MaskValue, size_t>& first_with, MaskValue value, size_t pair) {
  size_t& first = first_with.emplace(value, pair).first->second;
  first = std::min(first, pair);
}

/// Quantisers and PNG optimisers give each file a palette of its own, and then only the colours mean anything.
void require_one_numbering(const IndexColours& used, const std::vector<MaskPair>& pairs) {
  for (const auto& [index, colours] : used) {
    if (colours.size() < 2) continue;
    for (const auto& [colour, pair] : colours) {
      for (const auto& [other_index, others] : used) {
        if (other_index == index || !others.contains(colour)) continue;
        throw InputError(
            fmt::format("the masks' palettes disagree: {} is index {} in {}, but {} in {}", mask_value_text(colour),
                        index, pairs[pair].mask.string(), other_index, pairs[others.at(colour)].mask.string()),
            "give the colours their classes in dataset.palette");
      }
    }
  }
}

}  // namespace

MaskCensus take_census(const std::vector<MaskPair>& pairs, bool as_colours) {
  if (pairs.size() > 2000) log::info("checking {} masks", pairs.size());
  // Keyed by the pairs' order, so that what is reported does not depend on the threads.
  std::map<MaskValue, size_t> first_with;
  IndexColours index_colours;
  std::map<size_t, std::string> misfits;
  std::mutex mutex;
  const auto check = [&](size_t index) {
    const auto& [image, mask_path] = pairs[index];
    const cv::Mat_<MaskValue> mask = read_mask_file(mask_path, as_colours);
    const std::set<MaskValue> values = values_in(mask, mask_path);
    const std::vector<MaskValue> palette = as_colours ? std::vector<MaskValue>() : read_mask_palette(mask_path);
    const cv::Size size = upright_size(image);
    const std::scoped_lock lock(mutex);
    for (const MaskValue value : values) {
      keep_first(first_with, value, index);
      if (value < std::ssize(palette)) keep_first(index_colours[value], palette[value], index);
    }
    if (size == mask.size()) return;
    misfits[index] = fmt::format("\n  {} is {} x {}, but {} is {} x {}", mask_path.string(), mask.cols, mask.rows,
                                 image.string(), size.width, size.height);
  };
  for_each_on_threads(pairs.size(), check);
  if (!misfits.empty()) {
    std::vector<std::string> lines;
    for (const auto& entry : misfits) lines.push_back(entry.second);
    throw InputError(fmt::format("{} of another size than the image:{}", counted(lines.size(), "mask is", "masks are"),
                                 first_few(lines)),
                     "a mask has the width and height of its image as viewers show it, after any EXIF rotation");
  }
  require_one_numbering(index_colours, pairs);
  MaskCensus census;
  for (const auto& [value, index] : first_with) census[value] = pairs[index];
  return census;
}

}  // namespace fovea
