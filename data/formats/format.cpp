#include <fovea/data/formats/folder.h>
#include <fovea/data/formats/format.h>
#include <fovea/data/formats/masks.h>

namespace fovea {

Registry<Format>& formats() {
  static Registry<Format> table = [] {
    Registry<Format> built_in("format");
    built_in.add<FolderFormat>("folder");
    built_in.add<MasksFormat>("masks");
    return built_in;
  }();
  return table;
}

}  // namespace fovea
