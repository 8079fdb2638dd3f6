#pragma once

#include <fovea/data/formats/object_format.h>

namespace fovea {

/// A text file per image with a line per object: a class number, and a box or a polygon in shares of the image. A
/// source is its folders, or a data.yaml that names them.
class YoloFormat : public ObjectFormat {
 public:
  std::optional<Path> names_file;
  bool rotated_as_polygons = false;

  void declare(Fields& fields) override;
  void complete(Tree& dataset_section) const override;
  std::vector<std::string> tasks() const override { return {"detection", "instances"}; }
  FoundLayout find_layout(const FileListing& listing, const std::string& task) const override;
  std::string layout_in_words(const std::string&) const override { return "YOLO's data.yaml or label files"; }

 protected:
  void parse(const Source& source, const DatasetOptions& options, bool needs_images, LabelledImages& found,
             Problems& problems) const override;

 private:
  /// `yaml` is the data.yaml that the source came from.
  void parse_folders(const Source& source, const std::optional<Path>& yaml, const DatasetOptions& options,
                     LabelledImages& found, Problems& problems) const;
};

}  // namespace fovea
