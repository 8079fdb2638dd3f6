#pragma once

#include <fovea/data/formats/object_format.h>

namespace fovea {

/// A text file per image with a line per object: its class, then 14 numbers, and perhaps a score.
class KittiFormat : public ObjectFormat {
 public:
  FoundLayout find_layout(const FileListing& listing, const std::string& task) const override;
  std::string layout_in_words(const std::string&) const override { return "images with KITTI files of the same names"; }

 protected:
  void parse(const Source& source, const DatasetOptions& options, bool needs_images, LabelledImages& found,
             Problems& problems) const override;
};

/// A class's name as a KITTI line's first field.
std::string kitti_name(std::string name);

/// The lines of a KITTI file, with a score in the 16th field.
std::string to_kitti(const std::vector<Detection>& detections, const ClassTable& classes);

}  // namespace fovea
