#pragma once

#include <fovea/data/formats/object_format.h>

namespace fovea {

/// Pascal VOC's XML file per image. Its pixels count from 1, and a box includes its last.
class VocFormat : public ObjectFormat {
 public:
  FoundLayout find_layout(const FileListing& listing, const std::string& task) const override;
  std::string layout_in_words(const std::string&) const override { return "images with VOC files of the same names"; }

 protected:
  void parse(const Source& source, const DatasetOptions& options, bool needs_images, LabelledImages& found,
             Problems& problems) const override;
};

}  // namespace fovea
