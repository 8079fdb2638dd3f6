#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/torch/crc32.h>
#include <fovea/core/weights/checksum.h>

namespace fovea {

std::string checksum_of(const WeightFile& content) {
  uint32_t crc = 0;
  const auto add = [&](std::string_view bytes) { crc = libtorch::crc32_of(bytes, crc); };
  for (const auto& [key, value] : content.metadata) {
    if (key != checksum_key) add(key + value);
  }
  for (const auto& [name, tensor] : content.tensors) {
    const at::Tensor plain = tensor.detach().cpu().contiguous();
    add(name + shape_text(plain.sizes()));
    if (plain.numel() > 0) add({static_cast<const char*>(plain.data_ptr()), plain.nbytes()});
  }
  return fmt::format("{:08x}", crc);
}

void verify_checksum(const WeightFile& content, const Path& path) {
  const auto stored = content.metadata.find(checksum_key);
  if (stored == content.metadata.end() || stored->second == checksum_of(content)) return;
  throw InputError(
      fmt::format("{}: is damaged: its content does not match its checksum", path.string()),
      fmt::format("copy it again; if you changed it on purpose, remove {} from its metadata", checksum_key));
}

}  // namespace fovea
