#pragma once

#include <map>

#include <fovea/core/base/tree.h>
#include <fovea/data/dataset_options.h>

namespace fovea {

// The files that describe a YOLO dataset: Ultralytics' data.yaml, and Darknet's list of names.

bool is_yaml_file(const Path& path);

/// `images` with its last folder "images" or "JPEGImages" called "labels". Without one, it is the same.
std::string yolo_labels_for(const std::string& images);

class DataYaml {
 public:
  /// Throws InputError where it has no `names`, or is for keypoints.
  explicit DataYaml(const Path& path);

  std::map<int64_t, std::string> names() const;
  /// Each has `images` and `labels`, and a list file's has `list`. Throws InputError for a path that leads nowhere.
  std::vector<Source> sources(Split split) const;

 private:
  Path locate(const Tree& written, const std::string& key) const;

  Path path_;
  Tree content_;
};

/// Whether the file has the `names` or the `nc` of a data.yaml, and no `model`.
bool is_data_yaml(const Path& path);

/// The data.yaml or the list of names that lies with these labels, or in one of the three folders above them, but not
/// above `root`.
std::optional<Path> find_yolo_names(const Path& labels, const std::optional<Path>& root);

/// By number, from either kind of file.
std::map<int64_t, std::string> read_yolo_names(const Path& path);

}  // namespace fovea
