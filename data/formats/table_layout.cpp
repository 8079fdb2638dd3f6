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
std::vector<std::string> possible_image_folders(const std::string& table, const FileListing& listing) {
  std::set<std::string> of_its_split;
  const Split split = discovery::split_named_in(table).value_or(Split::train);
  for (std::string last; const std::string& image : listing.images) {
    if (std::exchange(last, discovery::folder_of(image)) == discovery::folder_of(image)) continue;
    for (std::string folder = last; folder != "."; folder = discovery::folder_of(folder)) {
      if (discovery::split_named_in(Path(folder).filename()) == split) of_its_split.insert(folder);
    }
  }
  std::vector<std::string> folders(of_its_split.begin(), of_its_split.end());
  folders.insert(folders.end(), {discovery::folder_of(table), "."});
  return folders;
}

struct TableMatch {
  std::string images;
  std::set<std::string> labelled;  ///< below the dataset's folder
  std::set<Split> splits;
  bool repeats_the_folders = false;
};

TableMatch match_table(const std::string& table, const std::string& folder, const FileListing& listing) {
  std::vector<std::string> names;
  for (const std::string& image : listing.images) {
    if (discovery::lies_in(image, folder)) names.push_back(folder == "." ? image : image.substr(folder.size() + 1));
  }
  const ImageIndex index(names);
  const TableFile file(listing.root / table, index, {});
  TableMatch match{.images = folder};
  std::set<std::pair<std::string, std::vector<std::string>>> pairs;
  std::set<std::string> folders;
  std::set<std::vector<std::string>> labels;
  size_t fitting_rows = 0;
  for (const TextRow& row : file.rows()) {
    const std::vector<std::string> fitting = index.find_path(file.image_in(row));
    if (fitting.size() != 1) continue;
    const std::vector<std::string> own = file.labels_in(row);
    if (std::ranges::any_of(own, has_image_extension)) return {};  // a list of masks
    ++fitting_rows;
    match.labelled.insert((Path(folder) / fitting[0]).lexically_normal());
    if (const std::optional<Split> split = file.split_of(row)) match.splits.insert(*split);
    const std::string parent = Path(fitting[0]).parent_path().filename();
    pairs.emplace(parent, own);
    folders.insert(parent);
    labels.insert(own);
  }
  match.repeats_the_folders =
      match.splits.empty() && folders.size() > 1 && pairs.size() == folders.size() && pairs.size() == labels.size();
  return 2 * fitting_rows > file.rows().size() ? match : TableMatch();
}

}  // namespace

FoundLayout TableFormat::find_layout(const FileListing& listing, const std::string&) const {
  FoundLayout layout;
  std::set<std::string> taken;
  for (const std::string& name : possible_tables(listing)) {
    TableMatch best;
    std::optional<InputError> obstacle;
    for (const std::string& folder : possible_image_folders(name, listing)) {
      try {
        if (TableMatch match = match_table(name, folder, listing); match.labelled.size() > best.labelled.size())
          best = std::move(match);
      } catch (const NoLabelTable&) {
        continue;
      } catch (const InputError& error) {
        obstacle = error;
      }
    }
    if (best.labelled.empty() && obstacle && !lowercase(name).ends_with(".txt"))
      log::warn("left out a table: {}; {}", obstacle->what(), obstacle->hint());
    // Folders that say the same also give the classes their names.
    if (best.labelled.empty() || best.repeats_the_folders) continue;
    if (2 * std::ranges::count_if(best.labelled, [&](const std::string& image) { return taken.contains(image); }) >
        std::ssize(best.labelled)) {
      log::warn("left out {}, since another table labels the same images", name);
      continue;
    }
    taken.merge(best.labelled);
    if (best.splits.empty())
      layout.sources.push_back({.split = discovery::split_named_in(name), .images = best.images, .labels = name});
    for (const Split split : best.splits)
      layout.sources.push_back({.split = split, .images = best.images, .labels = name});
  }
  return layout;
}

}  // namespace fovea
