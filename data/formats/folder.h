#pragma once

#include <fovea/data/formats/format.h>

namespace fovea {

/// `images/<class>/.../<image>`. The classes that it finds are in the order of their names' bytes.
class FolderFormat : public Format {
 public:
  std::vector<std::string> tasks() const override { return {"classification"}; }
  Records read(const std::vector<Source>& sources, const DatasetOptions& options,
               const std::optional<ClassTable>& classes, Problems& problems) const override;
};

}  // namespace fovea
