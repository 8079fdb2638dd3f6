#pragma once

#include <string>
#include <unordered_map>
#include <vector>

namespace fovea {

/// Finds images by the ways in which lists and label files spell them.
class ImageIndex {
 public:
  /// The images are paths below one folder.
  explicit ImageIndex(const std::vector<std::string>& images);

  /// The images that a path or a name fits, with or without its extension. Written paths often start above the
  /// images' folder, or on another machine, so leading folders are dropped until one fits.
  std::vector<std::string> find_path(std::string path) const;
  /// The same for a line of a list, which may have further columns.
  std::vector<std::string> find_line(std::string line) const;

 private:
  /// Folded, since labels from Windows and macOS may differ from their files in letter case and Unicode form.
  std::unordered_map<std::string, std::vector<std::string>> by_spelling_;
};

}  // namespace fovea
