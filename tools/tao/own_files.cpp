#include <algorithm>
#include <array>

#include <fovea/core/base/cipher.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/text.h>
#include <fovea/tools/tao/own_files.h>

namespace fovea::tao {

bool is_taos_own(const Path& path) {
  if (std::ranges::count(std::array{".hdf5", ".h5", ".tlt", ".etlt", ".ckzip"}, lowercase(path.extension().string())) ==
      0)
    return false;
  if (std::error_code ignored; !is_regular_file(path, ignored)) return true;
  const InputFile file(path);  // an old script may have given one of Fovea's files such a name
  return !is_encrypted(file) && file.head(40).find("fovea") == std::string::npos;
}

std::optional<Path> file_instead_of(const Path& path, bool or_runs_best) {
  std::error_code ignored;
  if (exists(path, ignored) || !is_taos_own(path)) return std::nullopt;
  const bool is_export = path.extension() == ".etlt";
  std::vector<Path> candidates{Path(path).replace_extension(is_export ? ".onnx" : ".safetensors")};
  const Path folder = path.parent_path();
  if (or_runs_best && !is_export)
    candidates.push_back((folder.filename() == "weights" ? folder.parent_path() : folder) /
                         "checkpoints/best.safetensors");
  const auto found =
      std::ranges::find_if(candidates, [&](const Path& candidate) { return is_regular_file(candidate, ignored); });
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

}  // namespace fovea::tao
