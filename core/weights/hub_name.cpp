#include <algorithm>
#include <cctype>

#include <fovea/core/base/text.h>
#include <fovea/core/weights/hub_name.h>

namespace fovea {
namespace {

bool is_hub_word(const std::string& word) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  return !word.empty() && word[0] != '.' && std::ranges::all_of(word, allowed);
}

bool ends_as_weight_file(const Path& path) {
  constexpr std::array extensions{".safetensors", ".pth",  ".pt",   ".bin", ".ckpt",
                                  ".tar",         ".onnx", ".hdf5", ".tlt", ".etlt"};
  return std::ranges::count(extensions, lowercase(path.extension().string())) > 0;
}

}  // namespace

WeightsSource Codec<WeightsSource>::read(const Tree& tree, const std::string& key, Range range) {
  if (tree.text().find("://") != std::string::npos) {
    reject_value(tree, key, "a path or a Hugging Face name",
                 "write owner/name, or download the file and give its path");
  }
  Path path = Codec<Path>::read(tree, key, range);
  const auto name_and_revision = split(tree.text(), '@');
  const auto parts = split(name_and_revision[0], '/');
  const std::string revision = name_and_revision.size() == 2 ? name_and_revision[1] : "main";
  std::error_code ignored;
  if (name_and_revision.size() > 2 || parts.size() != 2 || !std::ranges::all_of(parts, is_hub_word) ||
      !std::ranges::all_of(split(revision, '/'), is_hub_word) || ends_as_weight_file(path) ||
      std::filesystem::exists(path, ignored)) {
    return path;
  }
  return HubName{name_and_revision[0], revision};
}

Tree Codec<WeightsSource>::write(const WeightsSource& source) {
  const auto* path = std::get_if<Path>(&source);
  return path != nullptr ? path->string() : std::get<HubName>(source).text();
}

}  // namespace fovea
