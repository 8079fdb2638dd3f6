#pragma once

#include <fovea/data/formats/object_format.h>

namespace fovea {

/// labelme's JSON file per image. Its shapes are boxes, instances or regions, and its flags are classes.
class LabelmeFormat : public ObjectFormat {
 public:
  LabelmeFormat();

  void choose_task(const std::string& task) override { task_ = task; }
  std::vector<std::string> tasks() const override {
    return {"detection", "instances", "segmentation", "classification"};
  }
  Records read(const std::vector<Source>& sources, const DatasetOptions& options,
               const std::optional<ClassTable>& classes, Problems& problems) const override;
  FoundLayout find_layout(const FileListing& listing, const std::string& task) const override;
  std::string layout_in_words(const std::string&) const override { return "labelme files"; }

 protected:
  void parse(const Source& source, const DatasetOptions& options, bool needs_images, LabelledImages& found,
             Problems& problems) const override;

 private:
  std::string task_ = "detection";
};

}  // namespace fovea
