#include <fovea/core/base/log.h>
#include <fovea/data/formats/name_table.h>
#include <fovea/data/formats/table.h>
#include <fovea/data/layouts/path_names.h>
#include <fovea/data/walk.h>

namespace fovea {
namespace {

/// Many text files in one folder are labels of single images.
std::vector<std::string> possible_tables(const FileListing& listing) {
  constexpr size_t most_in_a_folder = 20;
  std::map<std::string, std::vector<std::string>> by_folder;
  for (const std::string& name : listing.other_files) {
    const std::string ending = lowercase(Path(name).extension().string());
    const bool is_text = ending == ".csv" || ending == ".tsv" || ending == ".txt";
    if (is_text && lowercase(name).find("submission") == std::string::npos)
      by_folder[discovery::folder_of(name)].push_back(name);
  }
  std::vector<std::string> names;
  for (const auto& [folder, own] : by_folder) {
    if (own.size() <= most_in_a_folder) names.insert(names.end(), own.begin(), own.end());
  }
  return names;
}

/// Names such as 1.jpg repeat between splits, so the folders of the table's own split come first.
std::vector<std::string> possible_image_folders(const std::string& table, Split split,
                                                const std::set<std::string>& image_folders) {
  std::set<std::string> of_its_split;
  for (const std::string& folder : image_folders) {
    if (discovery::split_named_in(Path(folder).filename()) == split) of_its_split.insert(folder);
  }
  std::vector<std::string> folders(of_its_split.begin(), of_its_split.end());
  folders.insert(folders.end(), {discovery::folder_of(table), "."});
  return folders;
}

struct TableMatch {
  std::string images;
  std::set<std::string> labelled;  ///< below the dataset's folder
  std::set<Split> splits;          ///< that its rows name
  bool repeats_the_folders = false;
  bool may_hide_class_folders = false;
};

class TableMatcher {
 public:
  explicit TableMatcher(const FileListing& listing) : listing_(listing) {
    std::set<std::string> seen;
    for (const std::string& image : listing.images) {
      for (std::string folder = discovery::folder_of(image); folder != "." && seen.insert(folder).second;
           folder = discovery::folder_of(folder)) {
        if (discovery::split_named_in(Path(folder).filename())) split_folders_.insert(folder);
      }
    }
  }

  /// With the folder that has most of its images; with `only`, of the rows of that split.
  TableMatch best_match(const std::string& table, std::optional<Split> only = {}) {
    TableMatch best;
    std::optional<InputError> obstacle;
    for (const std::string& folder : possible_image_folders(
             table, only.value_or(discovery::split_named_in(table).value_or(Split::train)), split_folders_)) {
      try {
        if (TableMatch own = match(table, folder, only); own.labelled.size() > best.labelled.size())
          best = std::move(own);
      } catch (const NoLabelTable&) {
        continue;
      } catch (const InputError& error) {
        obstacle = error;
      }
    }
    if (best.labelled.empty() && obstacle && !lowercase(table).ends_with(".txt"))
      log::warn("left out a table: {}; {}", obstacle->what(), obstacle->hint());
    return best;
  }

 private:
  const ImageIndex& index_of(const std::string& folder) {
    if (const auto found = indices_.find(folder); found != indices_.end()) return found->second;
    const std::string start = folder == "." ? "" : folder + "/";
    std::vector<std::string> names;
    for (auto image = std::ranges::lower_bound(listing_.images, start);
         image != listing_.images.end() && image->starts_with(start); ++image)
      names.push_back(image->substr(start.size()));
    return indices_.try_emplace(folder, names).first->second;
  }

  TableMatch match(const std::string& table, const std::string& folder, std::optional<Split> only) {
    const ImageIndex& index = index_of(folder);
    const TableFile file(listing_.root / table, index, {});
    TableMatch found{.images = folder};
    std::set<std::pair<std::string, std::vector<std::string>>> pairs;
    std::set<std::string> folders;
    std::set<std::vector<std::string>> labels;
    size_t rows = 0;
    size_t fitting_rows = 0;
    for (const TextRow& row : file.rows()) {
      const std::optional<Split> split = file.split_of(row);
      if (split) found.splits.insert(*split);
      if (only && split != only) continue;
      ++rows;
      const std::vector<std::string> fitting = index.find_path(file.image_in(row));
      if (fitting.size() != 1) continue;
      const std::vector<std::string> own = file.labels_in(row);
      if (std::ranges::any_of(own, has_image_extension)) return {};  // a list of masks
      ++fitting_rows;
      found.labelled.insert((Path(folder) / fitting[0]).lexically_normal());
      const std::string parent = Path(fitting[0]).parent_path().filename();
      pairs.emplace(parent, own);
      folders.insert(parent);
      labels.insert(own);
    }
    const bool has_class_folders =
        found.splits.empty() && folders.size() > 1 && std::ranges::none_of(folders, [](const std::string& name) {
          return discovery::split_named_in(name).has_value();
        });
    found.repeats_the_folders = has_class_folders && pairs.size() == folders.size() && pairs.size() == labels.size();
    found.may_hide_class_folders = has_class_folders && !found.repeats_the_folders && file.may_hold_no_labels();
    return 2 * fitting_rows > rows || (!only && !found.splits.empty()) ? found : TableMatch();
  }

  const FileListing& listing_;
  std::set<std::string> split_folders_;
  std::map<std::string, ImageIndex> indices_;
};

}  // namespace

FoundLayout find_tables(const FileListing& listing, bool are_named) {
  const std::vector<std::string> tables = possible_tables(listing);
  if (tables.empty()) return {};
  TableMatcher matcher(listing);
  FoundLayout layout;
  std::set<std::string> taken;
  bool tells_more_than_folders = are_named;
  for (const std::string& name : tables) {
    TableMatch best = matcher.best_match(name);
    if (best.labelled.empty()) continue;
    if (best.may_hide_class_folders && !are_named) {
      log::warn("left out {}, since its images lie in what may be class folders; --labels takes it", name);
      continue;
    }
    if (2 * std::ranges::count_if(best.labelled, [&](const std::string& image) { return taken.contains(image); }) >
        std::ssize(best.labelled)) {
      log::warn("left out {}, since another table labels the same images", name);
      continue;
    }
    taken.merge(best.labelled);
    tells_more_than_folders |= !best.repeats_the_folders;
    if (best.splits.empty())
      layout.sources.push_back({.split = discovery::split_named_in(name), .images = best.images, .labels = name});
    for (const Split split : best.splits) {
      const TableMatch own = matcher.best_match(name, split);
      layout.sources.push_back(
          {.split = split, .images = own.labelled.empty() ? best.images : own.images, .labels = name});
    }
  }
  // Folders that say the same also give the classes their names. So do those beside a table of the other splits alone.
  const auto is_trained_on = [](const FoundSource& source) {
    return source.split.value_or(Split::train) == Split::train;
  };
  const bool leaves_training_to_folders =
      !are_named && std::ranges::none_of(layout.sources, is_trained_on) && 2 * taken.size() < listing.images.size();
  return tells_more_than_folders && !leaves_training_to_folders ? layout : FoundLayout();
}

FoundLayout TableFormat::find_layout(const FileListing& listing, const std::string&) const {
  return find_tables(listing, /*are_named=*/false);
}

}  // namespace fovea
