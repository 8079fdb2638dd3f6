#include <algorithm>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/files.h>
#include <fovea/core/base/host.h>

namespace fovea {

std::string read_file(const Path& path) {
  const InputFile file(path);
  return file.head(file.size());
}

std::string read_file(const Path& path, size_t max_bytes, std::string_view what) {
  const InputFile file(path);
  file.require_at_most(max_bytes, what);
  return file.head(file.size());
}

void write_file(const Path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

Path resolve_path(std::string_view written, const Path& base) {
  const auto home = environment_variable("HOME");
  Path path = home && (written == "~" || written.starts_with("~/")) ? Path(*home + std::string(written.substr(1)))
                                                                    : base / written;
  // "link/.." is not the link's parent, so a path with ".." is tidied only where that keeps its meaning.
  const Path tidy = path.lexically_normal();
  std::error_code ignored;
  const bool climbs = std::ranges::find(path, "..") != path.end();
  if (!climbs || (path.is_absolute() && std::filesystem::weakly_canonical(path, ignored) ==
                                            std::filesystem::weakly_canonical(tidy, ignored))) {
    path = tidy;
  }
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace fovea
