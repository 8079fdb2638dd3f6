#pragma once

#include <fovea/data/formats/format.h>

namespace fovea {

/// `images/<class>/.../<image>`. The classes that it finds are in the order of their names' bytes.
class FolderFormat : public Format {
 public:
  std::vector<std::string> tasks() const override { return {"classification"}; }
  FoundLayout find_layout(const FileListing& listing, const std::string& task) const override;
  std::string layout_in_words(const std::string&) const override {
    return "a folder of images for each class, perhaps below train/ and val/";
  }
  Records read(const std::vector<Source>& sources, const DatasetOptions& options,
               const std::optional<ClassTable>& classes, Problems& problems) const override;
};

}  // namespace fovea
