#include <fovea/core/base/error.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text_file.h>
#include <fovea/tools/tao/mounts.h>

namespace fovea {

void Mounts::add(const std::string& word) {
  const auto add_pair = [this](const std::string& inside, const std::string& here, const std::string& place) {
    if (!inside.starts_with('/') || here.empty())
      throw InputError(fmt::format("{}the mount '{}={}' needs an absolute folder of the container, and a folder here",
                                   place, inside, here),
                       "as in --mount /workspace/tao-experiments=DIR");
    folders.emplace_back(resolve_path(inside, {}), resolve_path(here, std::filesystem::current_path()));
  };
  if (const size_t equals = word.find('='); equals != std::string::npos)
    return add_pair(word.substr(0, equals), word.substr(equals + 1), "");
  const Path path = resolve_path(word, {});
  const Tree file = parse_json(read_text_file(path, limits::spec_bytes, "a file of mounts"), path.string());
  for (const Tree& mount : file.at("Mounts").items())
    add_pair(mount.at("destination").text(), mount.at("source").text(), mount.place.prefix());
}

Mounts Mounts::or_found(const Path& spec) const {
  Mounts all = *this;
  for (const Path& folder : {spec.parent_path(), Path("."), resolve_path("~", {})}) {
    const Path path = folder / ".tao_mounts.json";
    if (std::error_code ignored; !all.folders.empty() || !is_regular_file(path, ignored)) continue;
    log::info("container paths are mapped by {}", path.string());
    all.add(path);
  }
  return all;
}

std::string Mounts::mapped(const std::string& path) const {
  std::string best = path;
  size_t longest = 0;
  for (const auto& [inside, here] : folders) {
    const Path below = Path(path).lexically_normal().lexically_relative(inside);
    if (!path.starts_with('/') || below.empty() || *below.begin() == ".." || inside.native().size() <= longest)
      continue;
    longest = inside.native().size();
    best = below == "." ? here : here / below;
  }
  return best;
}

}  // namespace fovea
