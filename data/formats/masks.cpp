#include <algorithm>

#include <fovea/data/formats/mask_coding.h>
#include <fovea/data/formats/masks.h>

namespace fovea {
namespace {

bool is_black_and_white(const MaskCensus& census) {
  return std::ranges::all_of(census, [](const auto& entry) { return entry.first == 0 || entry.first == 255; });
}

}  // namespace

Records MasksFormat::read(const std::vector<Source>& sources, const DatasetOptions& options,
                          const std::optional<ClassTable>& classes) const {
  const std::vector<MaskPair> pairs = pair_masks(sources, options, masks);
  const MaskCensus census = take_census(pairs, !masks.palette.entries.empty());

  // A small split of background and void looks binary too, so the training split decides for all.
  bool binary = census.contains(255) && is_black_and_white(census);
  const std::vector<Source> train = options.sources(Split::train);
  if (binary && !train.empty() && train[0].key != sources.at(0).key && std::filesystem::exists(train[0].images)) {
    binary = is_black_and_white(take_census(pair_masks(train, options, masks), /*as_colours=*/false));
  }

  const auto coding = std::make_shared<const MaskCoding>(find_coding(census, binary, options, masks, classes));
  Records records{.classes = coding->classes};
  for (const MaskPair& pair : pairs) {
    records.items.push_back(
        {.image = pair.image, .read_mask = [coding, path = pair.mask] { return coding->read(path); }});
  }
  return records;
}

}  // namespace fovea
