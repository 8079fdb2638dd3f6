#pragma once

#include <fovea/data/dataset.h>
#include <fovea/data/dataset_options.h>

namespace fovea {

/// An image with the names of its classes, as its labels have them.
struct NamedImage {
  Path image;
  std::vector<std::string> names;
  std::string place;  ///< of the labels, for messages
  ByteSource read_image;
};

/// Records that have a `label_set`, and the rarest of its classes as their label. Without `classes`, those are the
/// `declared` names in their order, or else the images' names sorted. Names that are no class are dropped, with a
/// warning.
Records class_records(std::vector<NamedImage> images, const std::vector<std::string>& declared, const Source& first,
                      const DatasetOptions& options, const std::optional<ClassTable>& classes);

}  // namespace fovea
