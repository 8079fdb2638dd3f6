#include <regex>
#include <set>

#include <fmt/format.h>

#include <fovea/core/base/cipher.h>
#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/text.h>
#include <fovea/core/weights/file_kind.h>
#include <fovea/core/weights/safetensors.h>
#include <fovea/core/weights/torch_file.h>
#include <fovea/core/weights/weight_file.h>

namespace fovea {

FileKind identify_file(const InputFile& file) {
  const Path& path = file.path();
  const std::string head = file.head(256);
  const auto reject = [&](std::string_view what, const std::string& hint) {
    throw InputError(fmt::format("{}: is {}, not a model", path.string(), what), hint);
  };
  if (head.size() > 8 && head[8] == '{' && head.compare(4, 4, std::string(4, '\0')) == 0) return FileKind::safetensors;
  // They are encrypted or zipped, with no signature of their own.
  if (const std::string ending = lowercase(path.extension().string());
      ending == ".tlt" || ending == ".etlt" || ending == ".ckzip") {
    if (head.find("fovea") > 32)  // which starts Fovea's own files, however they are named
      throw InputError(
          path.string() + ": is one of NVIDIA TAO's own model files, which Fovea cannot open, with or without its key",
          "their encryption and their networks are TAO's; train from public weights, such as model.pretrained: "
          "timm/resnet18.a1_in1k");
  }
  if (head.starts_with("PK\x03\x04")) return FileKind::torch_zip;
  if (head.starts_with('\x80') && head.find("\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19") < 16) {
    return FileKind::torch_legacy;
  }
  if (head.empty()) reject("an empty file", "copy or download it again");
  if (head.starts_with("version https://git-lfs")) reject("a Git LFS pointer", "fetch the file with 'git lfs pull'");
  if (head.starts_with("/annex/objects/")) reject("a git-annex pointer", "fetch the file with 'git annex get'");
  const std::string lower = lowercase(head);
  if (lower.find("<!doctype html") != std::string::npos || lower.find("<html") != std::string::npos) {
    reject("an HTML page", "the download saved a web page; use the file's direct link");
  }
  if (head.starts_with("\x89HDF")) reject("a Keras HDF5 file", "Fovea reads safetensors and PyTorch state dicts");
  if (head.starts_with("\x1f\x8b")) reject("a gzip archive", "unpack it first");
  return FileKind::other;
}

std::vector<Path> shards_in_index(const Path& index) {
  static const std::regex plain_name(R"(\w[\w.-]{0,200})");
  const Tree content = parse_json(read_file(index, limits::weight_header_bytes, "an index of shards"), index.string());
  std::set<Path> shards;
  for (const Tree& name : content.at("weight_map").items()) {
    if (!std::regex_match(name.text(), plain_name))
      throw InputError(
          fmt::format("{}: names the shard '{}', which is no plain file name", index.string(), name.text()));
    shards.insert(index.parent_path() / name.text());
  }
  return {shards.begin(), shards.end()};
}

WeightFile read_weight_file(const Path& path, const Key& key) {
  if (!is_shard_index(path)) return read_weight_file(open_with_key(path, key));
  WeightFile whole;
  for (const Path& shard : shards_in_index(path)) whole.tensors.merge(read_weight_file(InputFile(shard)).tensors);
  return whole;
}

WeightFile read_weight_file(const InputFile& file) {
  const Path& path = file.path();
  switch (identify_file(file)) {
    case FileKind::safetensors:
      return read_safetensors(file);
    case FileKind::torch_zip:
      return {read_torch_zip(path)};
    case FileKind::torch_legacy:
      return {read_torch_legacy(path)};
    case FileKind::other:
      break;
  }
  throw InputError(fmt::format("{}: is neither safetensors nor a PyTorch state dict", path.string()),
                   "save the weights with safetensors, or with torch.save(model.state_dict(), path)");
}

}  // namespace fovea
