#pragma once

#include <fovea/data/formats/format.h>
#include <fovea/data/formats/mask_options.h>

namespace fovea {

/// An image file per image that holds each pixel's class, as an index or a colour. Every mask is checked when the
/// records are read.
class MasksFormat : public Format {
 public:
  MaskOptions masks;

  void declare(Fields& fields) override { masks.declare(fields); }
  std::vector<std::string> tasks() const override { return {"segmentation"}; }
  Records read(const std::vector<Source>& sources, const DatasetOptions& options,
               const std::optional<ClassTable>& classes, Problems& problems) const override;
};

}  // namespace fovea
