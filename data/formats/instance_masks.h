#pragma once

#include <fovea/data/formats/mask_options.h>
#include <fovea/data/formats/object_format.h>

namespace fovea {

/// An image file per image in which each object has a value or a colour of its own, and the background is 0. All
/// objects are of one class.
class InstanceMasksFormat : public ObjectFormat {
 public:
  MaskOptions masks;

  void declare(Fields& fields) override;
  std::vector<std::string> tasks() const override { return {"instances", "detection"}; }
  FoundLayout find_layout(const FileListing& listing, const std::string& task) const override;
  std::string layout_in_words(const std::string& task) const override {
    return task == "instances" ? "images with PNG masks" : "";
  }

 protected:
  void parse(const Source& source, const DatasetOptions& options, bool needs_images, LabelledImages& found,
             Problems& problems) const override;
};

}  // namespace fovea
