#include <fovea/data/formats/folder.h>
#include <fovea/data/formats/format.h>

namespace fovea {

Registry<Format>& formats() {
  static Registry<Format> table = [] {
    Registry<Format> built_in("format");
    built_in.add<FolderFormat>("folder");
    return built_in;
  }();
  return table;
}

}  // namespace fovea
