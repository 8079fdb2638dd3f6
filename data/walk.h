#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fovea/core/base/files.h>

namespace fovea {

/// Everything below a folder. Names are relative to it, with "/" between their parts, and sorted by their bytes.
struct FileListing {
  Path root;
  std::vector<std::string> images;  ///< by their extension
  std::vector<std::string> other_files;
  std::vector<std::string> file_links;   ///< links to regular files that were not admitted
  std::vector<std::string> other_links;  ///< to folders, to devices or to nothing
  std::vector<std::string> clutter;      ///< hidden entries, what systems and archivers leave behind, pipes, devices
  std::vector<std::string> results;      ///< folders of pictures that Fovea has drawn

  /// Takes out of `other_files` what is read as labels: that file, or the label files below that folder.
  void leave_out_labels(const std::optional<Path>& labels);

  /// Logs what was passed over, and throws InputError, with the likely cause, if there is no image.
  /// `key` is the spec key or flag that named the folder.
  void require_images(const std::string& key) const;
};

bool has_image_extension(const Path& path);

/// Lists `root`, which may itself be a link. Links below it are never followed, except that `follow_file_links` admits
/// those that lead to regular files. The stack depth does not grow with the tree's.
FileListing walk(const Path& root, const std::string& key, bool follow_file_links);

}  // namespace fovea
