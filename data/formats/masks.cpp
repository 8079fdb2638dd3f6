#include <algorithm>

#include <fovea/core/base/log.h>
#include <fovea/data/formats/mask_coding.h>
#include <fovea/data/formats/masks.h>

namespace fovea {
namespace {

bool is_black_and_white(const MaskCensus& census) {
  return std::ranges::all_of(census, [](const auto& entry) { return entry.first == 0 || entry.first == 255; });
}

void check_classes_occur(const MaskCoding& coding, const MaskPair& example) {
  std::vector<std::string> absent = coding.classes.names();
  for (const auto& entry : coding.labels) {
    if (entry.second != ignored_pixel) std::erase(absent, coding.classes.name(entry.second));
  }
  if (coding.classes.size() - std::ssize(absent) < 2) {
    throw InputError(
        fmt::format("the training masks, such as {}, have no pixel of {}, so there is nothing to tell apart",
                    example.mask.string(), first_few(absent)),
        "a mask's classes must be in its grey or colour values; alpha is not read");
  }
  if (!absent.empty()) log::warn("the training masks have no pixel of: {}", first_few(absent, 10));
}

}  // namespace

Records MasksFormat::read(const std::vector<Source>& sources, const DatasetOptions& options,
                          const std::optional<ClassTable>& classes, Problems& problems) const {
  std::vector<MaskPair> pairs = pair_masks(sources, options, masks, problems);
  const MaskCensus census = take_census(pairs, !masks.palette.entries.empty(), problems);
  std::erase_if(pairs, [&](const MaskPair& pair) { return problems.spoil(pair.image); });
  if (pairs.empty()) return {};

  // A small split of background and void looks binary too, so the training split decides for all.
  bool binary = census.contains(255) && is_black_and_white(census);
  const std::vector<Source> train = options.sources(Split::train);
  const bool is_train = sources.at(0).is_training();
  if (binary && !is_train && !train.empty() && std::filesystem::exists(train[0].images)) {
    Problems of_train;  // they are told when that split is read
    binary =
        is_black_and_white(take_census(pair_masks(train, options, masks, of_train), /*as_colours=*/false, of_train));
  }

  const auto coding = std::make_shared<const MaskCoding>(find_coding(census, binary, options, masks, classes));
  if (is_train) {
    check_classes_occur(*coding, pairs[0]);
    std::vector<std::string> names = options.classes;
    for (const auto& entry : masks.palette.entries) names.push_back(entry.first);
    options.warn_of_unused_mappings(names);
  }
  Records records{.classes = coding->classes};
  for (const MaskPair& pair : pairs) {
    records.items.push_back(
        {.image = pair.image, .read_mask = [coding, path = pair.mask] { return coding->read(path); }});
  }
  return records;
}

}  // namespace fovea
