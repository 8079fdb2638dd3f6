#include <regex>
#include <set>

#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/data/dataset_options.h>
#include <fovea/data/formats/source_images.h>
#include <fovea/data/walk.h>
#include <fovea/tools/workflows/dataset_layout.h>

namespace fovea {
namespace {

using Stems = std::set<std::string>;
using Folders = std::map<std::string, Stems>;

std::optional<Split> split_named_in(const std::string& path) {
  static const std::regex names("(?:^|[^a-z])(?:(train)|(val(?!ue|ve|ley)|eval)|(test))", std::regex::icase);
  std::smatch found;
  if (!std::regex_search(path, found, names)) return std::nullopt;
  return found[1].matched ? Split::train : found[2].matched ? Split::val : Split::test;
}

std::string folder_of(const std::string& name) {
  return Path(name).has_parent_path() ? Path(name).parent_path().string() : ".";
}

Folders folders_with(const std::vector<std::string>& names, const std::function<bool(const std::string&)>& is_wanted) {
  Folders folders;
  for (const std::string& name : names) {
    if (is_wanted(lowercase(name))) folders[folder_of(name)].insert(Path(name).stem());
  }
  return folders;
}

bool looks_like_masks(const std::string& name) {
  static const std::regex words("annot|mask|label|(^|[^a-z])(gt|seg|instance)");
  return name.ends_with(".png") && std::regex_search(folder_of(name), words);
}

class LayoutFinder {
 public:
  explicit LayoutFinder(const Path& root) : listing_(walk(root, "the data's folder", /*follow_file_links=*/false)) {}

  bool find_class_folders() {
    format_ = "folder";
    std::set<std::string> parents;  // of the folders that hold images
    for (const std::string& name : listing_.images) {
      if (folder_of(name) != ".") parents.insert(folder_of(folder_of(name)));
    }
    for (const std::string& parent : parents) {
      // A class may have folders of its own.
      if (std::ranges::none_of(parents,
                               [&](const std::string& other) {
                                 return other == "." ? parent != "." && !is_split_folder(parent)
                                                     : parent.starts_with(other + "/");
                               }) &&
          (parent != "." || std::ranges::none_of(parents, is_split_folder)))
        add(split_named_in(parent), Tree::map({{"images", parent}}));
    }
    return !sources_.empty();
  }

  bool find_coco() {
    format_ = "coco";
    static const std::regex first_name(R"re(^"file_name"\s*:\s*"([^"]*)")re");
    for (const std::string& name : listing_.other_files) {
      if (!lowercase(name).ends_with(".json") || name.find("person_keypoints") != std::string::npos) continue;
      const std::string text = read_file(listing_.root / name);
      const std::string entry = text.substr(std::min(text.find("\"file_name\""), text.size()), 1000);
      std::smatch image;
      if (text.find("\"categories\"") == std::string::npos || text.find("\"bbox\"") == std::string::npos ||
          !std::regex_search(entry, image, first_name))
        continue;
      const std::string ending = "/" + std::regex_replace(image.str(1), std::regex(R"(\\/)"), "/");
      std::optional<std::string> folder;
      for (const std::string& candidate : listing_.images) {
        const std::string whole = "./" + candidate;
        if (whole.ends_with(ending) && (!folder || split_named_in(candidate) == split_named_in(name)))
          folder = Path(whole.substr(0, whole.size() - ending.size())).lexically_normal();
      }
      if (folder) add(split_named_in(name), Tree::map({{"images", *folder}, {"labels", name}}));
    }
    return !sources_.empty();
  }

  /// Pairs each folder of images with the folder of labels that has most of its stems.
  bool find_pairs(const std::string& format, const std::string& extension) {
    format_ = format;
    const bool are_masks = extension == ".png";
    const Folders labels = are_masks ? folders_with(listing_.images, looks_like_masks)
                                     : folders_with(listing_.other_files,
                                                    [&](const std::string& name) { return name.ends_with(extension); });
    for (const auto& [folder, stems] :
         folders_with(listing_.images, [](const std::string& name) { return !looks_like_masks(name); })) {
      std::tuple<size_t, bool, bool> best;
      std::string partner;
      for (const auto& [other, theirs] : labels) {
        const auto has_label = [&](const std::string& stem) {
          return theirs.lower_bound(stem) != theirs.end() &&
                 (are_masks ? theirs.lower_bound(stem)->starts_with(stem) : theirs.contains(stem));
        };
        // KITTI's calib/ has the same stems as its labels, and so has its unlabelled test split.
        const bool is_in_step = split_named_in(other) == split_named_in(folder);
        const std::tuple<size_t, bool, bool> fit(std::ranges::count_if(stems, has_label), is_in_step,
                                                 lowercase(other).find("label") != std::string::npos);
        if (fit > best && std::get<0>(fit) > 0 && (is_in_step || !split_named_in(other)))
          std::tie(best, partner) = std::tie(fit, other);
      }
      if (!partner.empty()) pairs_.emplace_back(Tree::map({{"images", folder}, {"labels", partner}}), stems);
    }
    if (pairs_.size() == 1 && divide_by_lists()) return true;
    for (const auto& entry : pairs_) add(split_named_in(entry.first.at("images").text()), entry.first);
    return !sources_.empty();
  }

  bool find_records() {
    format_ = "tfrecord";
    static const std::regex shard(R"((-fold-\d+-of-\d+-shard)?-\d+-of-\d+(\.tfrecords?)?$|\.(tf)?records?$)");
    std::set<std::string> patterns;
    for (const std::string& name : listing_.other_files) {
      if (std::smatch found;
          std::regex_search(name, found, shard) && !Path(name).filename().string().starts_with("idx-"))
        patterns.insert(found.str().starts_with('-') ? found.prefix().str() + "-*" : name);
    }
    for (const std::string& pattern : patterns) add(split_named_in(pattern), Tree::map({{"labels", pattern}}));
    return !sources_.empty();
  }

  Tree section() {
    if (!sources_.contains(Split::train)) sources_ = {{Split::train, sources_.begin()->second}};
    Tree dataset = Tree::map({{"format", format_}});
    for (const auto& [split, sources] : sources_)
      dataset.add(name_of(split), sources.size() == 1 ? sources[0] : Tree::list(sources));
    if (!sources_.contains(Split::val)) dataset.add("val_fraction", 0.2);
    return dataset;
  }

  const Listing& listing() const { return listing_; }

 private:
  static bool is_split_folder(const std::string& folder) {
    return std::regex_match(
        folder,
        std::regex("(train(ing)?|val(id(ation)?)?|eval|test(ing)?)([-_ ]?(set|data|[0-9]+))?", std::regex::icase));
  }

  void add(std::optional<Split> split, const Tree& source) { sources_[split.value_or(Split::train)].push_back(source); }

  /// By files such as train.txt and val.txt, where most of their lines name the folder's images.
  bool divide_by_lists() {
    const auto& [pair, stems] = pairs_.at(0);
    std::map<Split, std::string> lists;
    for (const std::string& name : listing_.other_files) {
      const std::string stem = Path(name).stem();
      if (!name.ends_with(".txt") || !is_split_folder(stem)) continue;
      const std::vector<std::string> lines = lines_of(read_file(listing_.root / name));
      const auto known = std::ranges::count_if(lines, [&](const std::string& line) {
        return stems.contains(Path(line).filename()) || stems.contains(Path(line).stem());
      });
      const Split split = split_named_in(stem).value();
      if (2 * known > std::ssize(lines) && (!lists.contains(split) || name.find("/Main/") != std::string::npos))
        lists[split] = name;
    }
    if (!lists.contains(Split::train)) return false;
    for (const auto& [split, name] : lists) sources_[split].emplace_back(pair).add("list", name);
    return true;
  }

  Listing listing_;
  std::string format_;
  std::vector<std::pair<Tree, Stems>> pairs_;
  std::map<Split, std::vector<Tree>> sources_;
};

}  // namespace

Tree recognize_layout(const Path& root, const std::string& task) {
  LayoutFinder finder(root);
  const std::map<std::string, std::pair<std::function<bool()>, const char*>> by_task{
      {"classification",
       {[&] { return finder.find_class_folders(); },
        "a folder of images for each class, perhaps below train/ and val/"}},
      {"segmentation",
       {[&] { return finder.find_pairs("masks", ".png"); },
        "images, and PNG masks of the same names in a folder called masks, labels or annotations"}},
      {"instances",
       {[&] { return finder.find_coco() || finder.find_records() || finder.find_pairs("instance_masks", ".png"); },
        "COCO files, TFRecords, or images with PNG masks"}},
      {"detection",
       {[&] {
          return finder.find_coco() || finder.find_pairs("voc", ".xml") || finder.find_pairs("kitti", ".txt") ||
                 finder.find_records();
        },
        "COCO files, TFRecords, or images with VOC or KITTI files of the same names"}}};
  if (!by_task.contains(task))
    throw InputError(fmt::format("no layout of data is known for the task '{}'", task), "write its spec by hand");
  const auto& [find, expected] = by_task.at(task);
  if (find()) return finder.section();
  finder.listing().require_images("the data's folder");
  throw InputError(fmt::format("{}: has no layout for {} that is recognised", root.string(), task),
                   fmt::format("that is {}; for any other, start from a spec in configs/", expected));
}

}  // namespace fovea
