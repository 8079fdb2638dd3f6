#include <set>

#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/data/layouts/finders.h>

namespace fovea::discovery {
namespace {

struct ImageFolder {
  std::set<std::string> children;  ///< those that have images, at any depth
  size_t own_images = 0;
  size_t all_images = 0;
};

class ClassFolderFinder {
 public:
  explicit ClassFolderFinder(const std::vector<std::string>& images) : images_(images) {
    for (const std::string& image : images) {
      ++folders_[folder_of(image)].own_images;
      for (std::string folder = folder_of(image); folder != "."; folder = folder_of(folder)) {
        ++folders_[folder].all_images;
        folders_[folder_of(folder)].children.insert(folder);
      }
    }
    folders_["."].all_images = images.size();
  }

  /// Folders named for splits, if the training split's has classes and they hold most of what is not for testing.
  std::vector<std::string> split_folders() const {
    std::vector<std::string> found;
    std::set<std::string> classes;
    for (const auto& [folder, content] : folders_) {
      const auto is_above = [&](const std::string& other) { return lies_in(folder, other); };
      if (!names_a_split(folder) || std::ranges::all_of(content.children, names_a_split) ||
          std::ranges::any_of(found, is_above))
        continue;
      found.push_back(folder);
      if (split_named_in(folder) != Split::train) continue;
      for (const std::string& child : content.children) classes.insert(Path(child).filename());
    }
    // Unlabelled images may lie in a folder such as test/images.
    std::erase_if(found, [&](const std::string& folder) {
      return std::ranges::none_of(folders_.at(folder).children,
                                  [&](const std::string& child) { return classes.contains(Path(child).filename()); });
    });
    const std::vector<std::string> outside = images_outside(found);
    const auto unexplained = std::ranges::count_if(
        outside, [](const std::string& image) { return split_named_in(folder_of(image)) != Split::test; });
    if (classes.size() < 2 || unexplained >= std::ssize(images_) - std::ssize(outside)) return {};
    return found;
  }

  /// The highest folders whose children hold images themselves, and more than a stray one or two.
  std::vector<std::string> highest_parents() const {
    std::vector<std::string> found;
    for (const auto& [folder, content] : folders_) {
      size_t held = 0;
      for (const std::string& child : content.children) held += folders_.at(child).own_images;
      if (held > 2 || (held > 0 && content.all_images < 5 * held)) found.push_back(folder);
    }
    std::vector<std::string> highest;
    std::ranges::copy_if(found, std::back_inserter(highest), [&](const std::string& folder) {
      return std::ranges::count_if(found, [&](const std::string& other) { return lies_in(folder, other); }) == 1;
    });
    return highest;
  }

  std::vector<std::string> images_outside(const std::vector<std::string>& roots) const {
    std::vector<std::string> outside;
    std::ranges::copy_if(images_, std::back_inserter(outside), [&](const std::string& image) {
      return std::ranges::none_of(roots, [&](const std::string& root) { return lies_in(image, root); });
    });
    return outside;
  }

 private:
  static bool names_a_split(const std::string& folder) { return split_named_in(Path(folder).filename()).has_value(); }

  const std::vector<std::string>& images_;
  std::map<std::string, ImageFolder> folders_;
};

}  // namespace

std::vector<FoundSource> find_class_folders(const FileListing& listing) {
  const ClassFolderFinder finder(listing.images);
  std::vector<std::string> roots = finder.split_folders();
  if (roots.empty()) roots = finder.highest_parents();
  if (const auto outside = finder.images_outside(roots); !roots.empty() && !outside.empty())
    log::warn("left out {} in no class's folder: {}", counted(outside.size(), "image"), first_few(outside, 3));
  std::vector<FoundSource> sources;
  for (const std::string& root : roots) sources.push_back({split_named_in(root), root});
  return sources;
}

}  // namespace fovea::discovery
