#include <fovea/data/formats/coco.h>
#include <fovea/data/formats/folder.h>
#include <fovea/data/formats/format.h>
#include <fovea/data/formats/instance_masks.h>
#include <fovea/data/formats/kitti.h>
#include <fovea/data/formats/masks.h>
#include <fovea/data/formats/tfrecord.h>
#include <fovea/data/formats/voc.h>

namespace fovea {

Records Format::read_or_throw(const std::vector<Source>& sources, const DatasetOptions& options,
                              const std::optional<ClassTable>& classes) const {
  Problems problems;
  Records records;
  try {
    records = read(sources, options, classes, problems);
  } catch (const InputError&) {
    problems.raise();  // they are the likely cause
    throw;
  }
  problems.raise();
  return records;
}

Registry<Format>& formats() {
  static Registry<Format> table = [] {
    Registry<Format> built_in("format");
    built_in.add<FolderFormat>("folder");
    built_in.add<MasksFormat>("masks");
    built_in.add<KittiFormat>("kitti");
    built_in.add<VocFormat>("voc");
    built_in.add<CocoFormat>("coco");
    built_in.add<InstanceMasksFormat>("instance_masks");
    built_in.add<TfRecordFormat>("tfrecord");
    return built_in;
  }();
  return table;
}

}  // namespace fovea
