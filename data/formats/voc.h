#pragma once

#include <fovea/data/formats/object_format.h>

namespace fovea {

/// Pascal VOC's XML file per image. Its pixels count from 1, and a box includes its last.
class VocFormat : public ObjectFormat {
 protected:
  void parse(const Source& source, const DatasetOptions& options, bool needs_images, LabelledImages& found,
             Problems& problems) const override;
};

}  // namespace fovea
