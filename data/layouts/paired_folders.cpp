#include <regex>
#include <set>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/text_file.h>
#include <fovea/data/layouts/finders.h>
#include <fovea/data/unicode.h>

namespace fovea::discovery {
namespace {

constexpr size_t many_folders = 20;

using Stems = std::set<std::string>;
using StemsByFolder = std::map<std::string, Stems>;

struct FolderPair {
  std::string images;
  std::string labels;
  Stems labelled;
  /// Whether most images have labels, whether both are of one split, their closeness, whether the labels' name suits
  /// their kind, and the count. Stems repeat between folders, so the count comes last.
  std::tuple<bool, bool, int, bool, size_t> fit;
};

bool are_masks(LabelFiles kind) { return kind == LabelFiles::class_masks || kind == LabelFiles::instance_masks; }

template <class Test>
StemsByFolder folders_with(const std::vector<std::string>& names, const Test& is_wanted,
                           const std::string& suffix = {}) {
  StemsByFolder folders;
  for (const std::string& name : names) {
    if (!is_wanted(name)) continue;
    const std::string stem = composed(Path(name).stem().string());
    folders[folder_of(name)].insert(stem.substr(0, stem.size() - (stem.ends_with(suffix) ? suffix.size() : 0)));
  }
  return folders;
}

StemsByFolder label_folders(const FileListing& listing, LabelFiles kind, const MaskNaming& naming) {
  if (are_masks(kind))
    return folders_with(listing.images,
                        [&](const std::string& name) { return naming.is_mask(name) && naming.is_wanted(name); });
  const char* extension = kind == LabelFiles::voc ? ".xml" : ".txt";
  StemsByFolder folders =
      folders_with(listing.other_files, [&](const std::string& name) { return lowercase(name).ends_with(extension); });
  // KITTI's calibration files have its labels' stems, and start with "P0:".
  std::erase_if(folders, [&](const auto& entry) {
    const Path first = listing.root / entry.first / (*entry.second.begin() + ".txt");
    return kind != LabelFiles::voc && exists(first) && InputFile(first).head(3) == "P0:";
  });
  return folders;
}

FolderPair paired(const StemsByFolder::value_type& images, const StemsByFolder::value_type& labels, LabelFiles kind) {
  FolderPair pair{images.first, labels.first};
  for (const std::string& stem : images.second) {
    const auto next = labels.second.lower_bound(stem);
    if (next != labels.second.end() && (are_masks(kind) ? next->starts_with(stem) : *next == stem))
      pair.labelled.insert(stem);
  }
  if (pair.labelled.empty()) return pair;
  static const std::regex of_instances("object|instance", std::regex::icase);
  const bool suits = are_masks(kind)
                         ? std::regex_search(pair.labels, of_instances) == (kind == LabelFiles::instance_masks)
                         : lowercase(pair.labels).find("label") != std::string::npos;
  pair.fit = {2 * pair.labelled.size() > images.second.size(),
              split_named_in(pair.labels) == split_named_in(pair.images), closeness(pair.images, pair.labels), suits,
              pair.labelled.size()};
  return pair;
}

std::vector<FolderPair> best_pairs(const StemsByFolder& images, const StemsByFolder& labels, LabelFiles kind) {
  std::vector<FolderPair> candidates;
  std::map<std::string, std::optional<Split>> splits;
  for (const auto& other : labels) splits[other.first] = split_named_in(other.first);
  for (const auto& folder : images) {
    // Among many folders, labels that lie beside their images end the search, whose cost grows with the square.
    if (const auto own = labels.find(folder.first); own != labels.end() && labels.size() > many_folders) {
      if (FolderPair pair = paired(folder, *own, kind); std::get<0>(pair.fit)) {
        candidates.push_back(std::move(pair));
        continue;
      }
    }
    const std::optional<Split> split = split_named_in(folder.first);
    for (const auto& other : labels) {
      if (splits.at(other.first) && splits.at(other.first) != split) continue;
      if (FolderPair pair = paired(folder, other, kind); !pair.labelled.empty()) candidates.push_back(std::move(pair));
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &FolderPair::fit);

  std::vector<FolderPair> pairs;
  for (const FolderPair& pair : candidates) {
    const auto same_images = std::ranges::find(pairs, pair.images, &FolderPair::images);
    const auto shares_labels = [&](const FolderPair& other) {
      return other.labels == pair.labels && other.labelled.contains(*pair.labelled.begin());
    };
    if (same_images == pairs.end()) {
      if (std::ranges::none_of(pairs, shares_labels)) pairs.push_back(pair);
    } else if (same_images->fit == pair.fit) {
      log::warn("{}: fits the labels of {} as well as those of {}, which are taken", pair.images, pair.labels,
                same_images->labels);
    }
  }
  std::ranges::sort(pairs, {}, &FolderPair::images);
  return pairs;
}

/// Files such as train.txt, by "train", "trainval", "val" and "test", where most of their lines name the pair's images.
std::map<std::string, std::string> lists_for(const FolderPair& pair, const std::vector<FolderPair>& all,
                                             const FileListing& listing,
                                             const std::vector<std::string>& possible_lists) {
  static const std::regex list_name(
      R"((.*/)?((trainval)|train(ing)?|val(id(ation)?)?|eval|test(ing)?)([-_ ]?(set|data|[0-9]+))?\.txt)",
      std::regex::icase);
  std::map<std::string, std::string> lists;
  std::map<std::string, std::tuple<bool, ptrdiff_t>> fits;
  for (const std::string& name : possible_lists) {
    const auto is_closer = [&](const FolderPair& other) {
      return closeness(name, other.images) > closeness(name, pair.images);
    };
    std::smatch found;
    if (!std::regex_match(name, found, list_name) || std::ranges::any_of(all, is_closer)) continue;
    std::vector<std::string> lines = lines_of(read_text_file(listing.root / name, limits::list_bytes, "a list"));
    std::erase(lines, "");
    const auto known = std::ranges::count_if(lines, [&](const std::string& line) {
      const Path path = composed(line.substr(line.rfind('\\') + 1));
      return pair.labelled.contains(path.filename()) || pair.labelled.contains(path.stem());
    });
    const std::string role = found[3].matched ? "trainval" : name_of(split_named_in(name).value());
    const std::tuple fit(known == std::ssize(lines), known);
    if (2 * known <= std::ssize(lines) || fit <= fits[role]) continue;
    fits[role] = fit;
    lists[role] = name;
  }
  return lists;
}

void append_sources(const FolderPair& pair, std::map<std::string, std::string> lists,
                    std::vector<FoundSource>& sources) {
  if (!lists.contains("train") && lists.contains("trainval")) {
    lists["train"] = lists.at("trainval");
    lists.erase("val");
  }
  if (!lists.contains("train")) {
    for (const auto& entry : lists) log::warn("left out the list {}, since there is none for training", entry.second);
    sources.push_back({.split = split_named_in(pair.images), .images = pair.images, .labels = pair.labels});
    return;
  }
  for (const Split split : {Split::train, Split::val, Split::test}) {
    if (lists.contains(name_of(split)))
      sources.push_back(
          {.split = split, .images = pair.images, .labels = pair.labels, .list = lists.at(name_of(split))});
  }
}

}  // namespace

std::vector<FoundSource> find_paired_folders(const FileListing& listing, LabelFiles kind) {
  return find_paired_folders(listing, kind, {.is_mask = looks_like_a_mask, .is_wanted = looks_like_a_mask});
}

std::vector<FoundSource> find_paired_folders(const FileListing& listing, LabelFiles kind, const MaskNaming& naming) {
  const StemsByFolder labels = label_folders(listing, kind, naming);
  StemsByFolder images = folders_with(listing.images, std::not_fn(naming.is_mask), naming.image_suffix);
  std::vector<FolderPair> pairs = best_pairs(images, labels, kind);
  if (pairs.empty() && !are_masks(kind)) {  // photos of face masks, perhaps
    images = folders_with(listing.images, [](const std::string&) { return true; });
    pairs = best_pairs(images, labels, kind);
  }

  std::vector<std::string> possible_lists;
  std::ranges::copy_if(listing.other_files, std::back_inserter(possible_lists), [&](const std::string& name) {
    return !pairs.empty() && lowercase(name).ends_with(".txt") && split_named_in(Path(name).filename());
  });
  std::vector<FoundSource> sources;
  for (const FolderPair& pair : pairs) {
    images.erase(pair.images);
    // A source is read with its subfolders.
    const auto holds_it = [&](const FolderPair& other) {
      return &other != &pair && lies_in(pair.images, other.images) && lies_in(pair.labels, other.labels);
    };
    if (std::ranges::any_of(pairs, holds_it)) continue;
    const bool may_be_divided = pairs.size() == 1 || !split_named_in(pair.images);
    append_sources(
        pair, may_be_divided ? lists_for(pair, pairs, listing, possible_lists) : std::map<std::string, std::string>(),
        sources);
  }
  if (!sources.empty()) {
    for (const auto& entry : images)
      log::warn("left out the images of {}, which have no labels of their own", entry.first);
  }
  return sources;
}

}  // namespace fovea::discovery
