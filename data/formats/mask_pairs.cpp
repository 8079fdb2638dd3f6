#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/mask_pairs.h>
#include <fovea/data/formats/source_images.h>
#include <fovea/data/unicode.h>
#include <fovea/data/walk.h>

namespace fovea {
namespace {

constexpr std::array usual_mask_suffixes{"",     "_mask",         "_masks",  "-mask",       ".mask",    "_Mask", "_m",
                                         "_L",   "_label",        "_labels", "-label",      "_lab",     "_gt",   "_GT",
                                         "_seg", "_segmentation", "_anno",   "_annotation", "_labelIds"};

bool is_named_as_jpeg(const Path& path) { return lowercase(path.extension().string()).starts_with(".jp"); }

class MaskPairing {
 public:
  MaskPairing(const Source& source, const DatasetOptions& dataset, const MaskOptions& options, Problems& problems)
      : source_(source), options_(options), problems_(problems) {
    images_ = images_of(source, dataset, problems, &images_named_);
    if (!source.labels) throw InputError(source.key + ".labels is not set", "give the folder of the masks");
    const FileListing listing = walk(*source.labels, source.key + ".labels", dataset.follow_file_links);
    shares_folder_ = std::filesystem::equivalent(source.images, *source.labels);
    if (!shares_folder_) listing.require_images(source.key + ".labels");
    mask_count_ = listing.images.size();
    for (const std::string& mask : listing.images) {
      if (shares_folder_ && is_named_as_jpeg(mask)) continue;
      by_path_[composed(without_extension(mask))].push_back(mask);
      by_name_[composed(Path(mask).stem().string())].push_back(mask);
    }

    drop_images_in_the_masks_folder();
  }

  void append_pairs(std::vector<MaskPair>& pairs) const {
    const std::string suffix = options_.mask_suffix ? *options_.mask_suffix : found_suffix();
    std::map<std::string, std::string> mask_of;
    std::set<std::string> used;
    for (const std::string& image : images_) {
      const std::vector<std::string> masks = masks_for(image, suffix);
      if (masks.size() > 1) {
        problems_.add(
            kinds::unreadable_labels, source_.images / image,
            InputError(fmt::format("{} has several masks: {}", (source_.images / image).string(), first_few(masks)),
                       "keep one"));
      }
      if (!masks.empty()) used.insert(mask_of[image] = masks[0]);
    }
    std::vector<std::string> unpaired;
    for (const std::string& image : images_) {
      if (mask_of.contains(image)) {
        if (shares_folder_ && used.contains(image)) fail_to_tell_apart(image);
        pairs.push_back({source_.images / image, *source_.labels / mask_of[image]});
      } else if (!shares_folder_ || !used.contains(image)) {
        unpaired.push_back(image);
      }
    }
    report(suffix, unpaired, used.size());
    if (shares_folder_ || source_.list) return;
    for (const auto& [stem, masks] : by_path_) {
      if (used.contains(masks[0])) continue;
      const std::string image =
          stem.substr(0, stem.size() - (stem.ends_with(suffix) ? suffix.size() : 0)) + options_.image_suffix;
      problems_.warn(kinds::unused_labels, (*source_.labels / masks[0]).string(),
                     "their images may not have been copied", image);
    }
  }

 private:
  /// The masks' folder may lie inside the images'.
  void drop_images_in_the_masks_folder() {
    const std::string inside = std::filesystem::relative(*source_.labels, source_.images).string() + "/";
    std::erase_if(images_, [&](const std::string& image) { return image.starts_with(inside); });
  }

  /// At the same place below its folder, or else anywhere, as long as no other image has this one's name.
  std::vector<std::string> masks_for(const std::string& image, const std::string& suffix) const {
    std::string stem = without_extension(image);
    if (stem.ends_with(options_.image_suffix)) stem.resize(stem.size() - options_.image_suffix.size());
    for (const std::string& wanted : {composed(stem + suffix), composed(image + suffix)}) {
      const auto same_place = by_path_.find(wanted);
      const auto same_name = by_name_.find(Path(wanted).filename());
      std::vector<std::string> masks;
      if (same_place != by_path_.end()) {
        masks = same_place->second;
      } else if (same_name != by_name_.end() && images_named_.at(Path(image).stem()) == 1) {
        masks = same_name->second;
      }
      if (shares_folder_) std::erase(masks, image);
      if (!masks.empty()) return masks;
    }
    return {};
  }

  std::string found_suffix() const {
    std::multimap<ptrdiff_t, std::string, std::greater<>> by_matches;
    for (const char* suffix : usual_mask_suffixes) {
      by_matches.emplace(
          std::ranges::count_if(images_, [&](const std::string& image) { return !masks_for(image, suffix).empty(); }),
          suffix);
    }
    const auto& [matches, best] = *by_matches.begin();
    if (matches > 0 && by_matches.count(matches) > 1) {
      throw InputError(fmt::format("{}: has masks both with the suffix '{}' and with '{}'", source_.labels->string(),
                                   best, std::next(by_matches.begin())->second),
                       "choose one with dataset.mask_suffix");
    }
    if (!best.empty()) log::info("{}: the masks have the suffix '{}'", source_.labels->string(), best);
    return best;
  }

  [[noreturn]] void fail_to_tell_apart(const std::string& image) const {
    throw InputError(fmt::format("{} could be an image or a mask", (source_.images / image).string()),
                     "move the masks to a folder of their own, or give their names a suffix such as _mask");
  }

  void report(const std::string& suffix, const std::vector<std::string>& unpaired, size_t used) const {
    const std::string hint = fmt::format(
        "NAME.jpg needs NAME{}.png; dataset.mask_suffix and dataset.image_suffix set other endings", suffix);
    if (used == 0) {
      throw InputError(fmt::format("{}: has no mask for {} of {}: {}", source_.labels->string(),
                                   counted(unpaired.size(), "image"), source_.images.string(), first_few(unpaired, 3)),
                       hint);
    }
    for (const std::string& image : unpaired) {
      const Path path = source_.images / image;
      problems_.add(kinds::missing_labels, path,
                    InputError(fmt::format("{}: has no mask for {}", source_.labels->string(), path.string()), hint));
    }
    if (used < mask_count_ && !shares_folder_ && !source_.list) {
      log::info("{}: skipped {}", source_.labels->string(),
                counted(mask_count_ - used, "file that is no image's mask", "files that are no image's mask"));
    }
  }

  const Source& source_;
  const MaskOptions& options_;
  Problems& problems_;
  std::vector<std::string> images_;
  bool shares_folder_ = false;
  size_t mask_count_ = 0;
  std::map<std::string, std::vector<std::string>> by_path_;
  std::map<std::string, std::vector<std::string>> by_name_;
  std::map<std::string, int> images_named_;
};

}  // namespace

std::vector<MaskPair> pair_masks(const std::vector<Source>& sources, const DatasetOptions& dataset,
                                 const MaskOptions& options, Problems& problems) {
  std::vector<MaskPair> pairs;
  for (const Source& source : sources) MaskPairing(source, dataset, options, problems).append_pairs(pairs);
  return pairs;
}

}  // namespace fovea
