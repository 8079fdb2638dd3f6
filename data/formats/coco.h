#pragma once

#include <fovea/data/formats/object_format.h>

namespace fovea {

/// What the four numbers of a `bbox` are.
enum class CocoBoxes { corner_and_size, corners, center_and_size };
inline std::vector<std::string> choice_names(CocoBoxes) { return {"corner_and_size", "corners", "center_and_size"}; }

/// One JSON file per source, with boxes and, where it has them, polygons or run-length masks.
class CocoFormat : public ObjectFormat {
 public:
  CocoBoxes boxes = CocoBoxes::corner_and_size;

  void declare(Fields& fields) override;
  std::vector<std::string> tasks() const override { return {"detection", "instances"}; }
  FoundLayout find_layout(const FileListing& listing, const std::string& task) const override;
  std::string layout_in_words(const std::string&) const override { return "COCO files"; }

 protected:
  void parse(const Source& source, const DatasetOptions& options, bool needs_images, LabelledImages& found,
             Problems& problems) const override;
};

}  // namespace fovea
