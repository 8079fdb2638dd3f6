#include <fovea/core/base/text.h>
#include <fovea/data/image/mask_file.h>
#include <fovea/data/layouts/finders.h>
#include <fovea/data/layouts/path_names.h>

namespace fovea::discovery {
namespace {

/// "_L" of "a_01_L.png"; empty where the last word is a number, or the only one.
std::string suffix_of(const std::string& image) {
  static const std::regex last_word("[-_.][A-Za-z]+$");
  const std::string stem = Path(image).stem();
  std::smatch found;
  return std::regex_search(stem, found, last_word) ? found.str() : "";
}

/// Few values, in large patches.
bool has_pixels_of_a_mask(const Path& path) {
  try {
    const cv::Mat_<MaskValue> values = read_mask_file(path, /*as_colours=*/false);
    std::set<MaskValue> distinct;
    size_t changes = 0;
    for (MaskValue previous = -1; const MaskValue value : values) {
      if (value == std::exchange(previous, value)) continue;
      ++changes;
      distinct.insert(value);
      if (distinct.size() > 256) return false;
    }
    return distinct.size() > 1 && changes < values.total() / 8;
  } catch (const InputError&) {
    return false;
  }
}

/// Folders such as Labeled/, and endings such as _L, are as often those of photos. There the pixels decide.
std::set<std::string> masks_by_pixels(const FileListing& listing) {
  constexpr size_t most_opened = 5;
  static const std::regex hinting("label|annot|truth|target|class|map|colou?r|manual", std::regex::icase);
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<std::string>> groups;
  for (const std::string& image : listing.images) {
    if (could_be_a_mask(image)) groups[{folder_of(image), suffix_of(image), Path(image).extension()}].push_back(image);
  }
  std::set<std::string> masks;
  for (const auto& [key, members] : groups) {
    const bool is_hinted =
        !std::get<1>(key).empty() || std::regex_search(Path(std::get<0>(key)).filename().string(), hinting);
    if (!is_hinted || members.size() < 2) continue;
    const auto opened = std::span(members).first(std::min(members.size(), most_opened));
    const auto count = std::ranges::count_if(
        opened, [&](const std::string& name) { return has_pixels_of_a_mask(listing.root / name); });
    if (2 * count > std::ssize(opened)) masks.insert(members.begin(), members.end());
  }
  return masks;
}

bool is_for_the_other_task(const std::string& mask, LabelFiles kind) {
  static const std::regex of_instances("instance|segmentationobject|panoptic", std::regex::icase);
  static const std::regex of_classes("semantic|segmentationclass|labelids", std::regex::icase);
  std::vector<std::string> parts = split(folder_of(mask), '/');
  parts.push_back(suffix_of(mask));
  for (const std::string& part : std::views::reverse(parts)) {
    if (std::regex_search(part, of_classes)) return kind != LabelFiles::class_masks;
    if (std::regex_search(part, of_instances)) return kind != LabelFiles::instance_masks;
  }
  return false;
}

/// The ending that most photos have, such as _sat beside _mask.
std::string usual_image_suffix(const FileListing& listing, const MaskNaming& naming) {
  std::map<std::string, size_t> counts{{"", 0}};
  for (const std::string& image : listing.images) {
    if (!naming.is_mask(image)) ++counts[suffix_of(image)];
  }
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

/// What the names of a source's masks add to its images'. Of several, that of indices goes before that of colours.
std::optional<std::string> mask_suffix_in(const FoundSource& source, const FileListing& listing,
                                          const MaskNaming& naming) {
  std::set<std::string> stems;
  for (const std::string& image : listing.images) {
    const std::string stem = Path(image).stem();
    if (lies_in(image, source.images) && !naming.is_mask(image) && stem.ends_with(naming.image_suffix))
      stems.insert(stem.substr(0, stem.size() - naming.image_suffix.size()));
  }
  std::map<std::string, size_t> counts;
  for (const std::string& mask : listing.images) {
    if (!lies_in(mask, source.labels) || !naming.is_mask(mask) || !naming.is_wanted(mask)) continue;
    const std::string stem = Path(mask).stem();
    size_t end = stem.size();
    while (end != std::string::npos && end > 0 && !stems.contains(stem.substr(0, end)))
      end = stem.find_last_of("-_.", end - 1);
    if (end != std::string::npos && end > 0 && !has_image_extension(stem)) ++counts[stem.substr(end)];
  }
  if (counts.empty() || (counts.size() == 1 && counts.contains(""))) return std::nullopt;
  const auto fit = [](const auto& entry) {
    return std::tuple(entry.second, lowercase(entry.first).find("colo") == std::string::npos, -std::ssize(entry.first));
  };
  return std::ranges::max_element(counts, {}, fit)->first;
}

FoundLayout layout_with(const FileListing& listing, LabelFiles kind, MaskNaming naming) {
  FoundLayout layout{find_paired_folders(listing, kind, naming)};
  if (layout.sources.empty()) {
    naming.image_suffix = usual_image_suffix(listing, naming);
    if (!naming.image_suffix.empty()) layout.sources = find_paired_folders(listing, kind, naming);
    if (!layout.sources.empty()) layout.keys.add("image_suffix", naming.image_suffix);
  }
  std::set<std::optional<std::string>> suffixes;
  for (const FoundSource& source : layout.sources) suffixes.insert(mask_suffix_in(source, listing, naming));
  if (suffixes.size() == 1 && suffixes.begin()->has_value()) layout.keys.add("mask_suffix", suffixes.begin()->value());
  return layout;
}

}  // namespace

FoundLayout find_masks(const FileListing& listing, LabelFiles kind, const std::optional<std::string>& given_folder) {
  const auto suits = [&](const std::string& mask) { return !is_for_the_other_task(mask, kind); };
  if (given_folder) {
    const auto is_given = [&](const std::string& image) { return lies_in(image, *given_folder); };
    return layout_with(listing, kind, {.is_mask = is_given, .is_wanted = could_be_a_mask});
  }
  if (FoundLayout named = layout_with(listing, kind, {.is_mask = looks_like_a_mask, .is_wanted = suits});
      !named.sources.empty())
    return named;
  const std::set<std::string> masks = masks_by_pixels(listing);
  if (masks.empty()) return {};
  return layout_with(listing, kind,
                     {.is_mask = [&](const std::string& image) { return masks.contains(image); }, .is_wanted = suits});
}

}  // namespace fovea::discovery
