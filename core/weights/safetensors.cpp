#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include <fovea/core/base/cipher.h>
#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/weights/element_types.h>
#include <fovea/core/weights/safetensors.h>

namespace fovea {
namespace {

static_assert(std::endian::native == std::endian::little, "weight files are little-endian");

constexpr std::string_view metadata_key = "__metadata__";

InputError cut_short(const Path& path, size_t size, uint64_t needed) {
  return InputError(fmt::format("{}: is cut short: it has {} bytes and needs at least {}", path.string(), size, needed),
                    "copy or download it again");
}

at::Tensor read_entry(const InputFile& file, const Path& path, size_t data_start, const std::string& name,
                      const Tree& entry) {
  const auto damaged = [&](const std::string& problem) {
    return InputError(fmt::format("{}: the tensor '{}' {}", path.string(), name, problem));
  };
  const std::string& type_name = entry.at("dtype").text();
  const auto* type = std::ranges::find(element_types, type_name, &ElementType::in_safetensors);
  if (type == element_types.end()) throw damaged("has the unsupported type " + type_name);

  std::vector<int64_t> shape;
  auto bytes = static_cast<int64_t>(at::elementSize(type->type));
  int64_t span = bytes;  // an empty tensor's strides must not overflow either
  for (const Tree& size : entry.at("shape").items()) {
    shape.push_back(size.integer());
    if (shape.back() < 0 || shape.size() > limits::tensor_dimensions ||
        __builtin_mul_overflow(bytes, shape.back(), &bytes) ||
        __builtin_mul_overflow(span, std::max<int64_t>(shape.back(), 1), &span))
      throw damaged("has no valid shape");
  }
  const auto& offsets = entry.at("data_offsets").items();
  if (offsets.size() != 2 || offsets[0].integer() < 0 || offsets[1].integer() < offsets[0].integer() ||
      offsets[1].integer() - offsets[0].integer() != bytes) {
    throw damaged(fmt::format("has offsets that do not fit its shape {}", shape_text(shape)));
  }
  const uint64_t end = data_start + offsets[1].integer();
  if (end > file.size()) throw cut_short(path, file.size(), end);

  at::Tensor tensor = at::empty(shape, type->type);
  file.read(end - bytes, tensor.data_ptr(), bytes);
  return tensor;
}

}  // namespace

WeightFile read_safetensors(const InputFile& file) {
  const Path& path = file.path();
  uint64_t header_bytes = 0;
  file.read(0, &header_bytes, sizeof(header_bytes));
  if (header_bytes > limits::weight_header_bytes)
    throw InputError(fmt::format("{}: is not a safetensors file", path.string()));
  const size_t data_start = sizeof(header_bytes) + header_bytes;
  if (data_start > file.size()) throw cut_short(path, file.size(), data_start);
  const Tree header = parse_json(file.head(data_start).substr(sizeof(header_bytes)), path.string());

  WeightFile content;
  size_t bytes_read = 0;
  for (size_t index = 0; index < header.keys().size(); ++index) {
    const std::string& name = header.keys()[index];
    const Tree& entry = header.items()[index];
    if (name == metadata_key) {
      for (size_t item = 0; item < entry.keys().size(); ++item)
        content.metadata[entry.keys()[item]] = entry.items()[item].text();
    } else {
      bytes_read += (content.tensors[name] = read_entry(file, path, data_start, name, entry)).nbytes();
      if (bytes_read > file.size()) throw InputError(fmt::format("{}: is damaged: its tensors overlap", path.string()));
    }
  }
  return content;
}

void write_safetensors(const WeightFile& content, AtomicFile& file, const Key& key) {
  Tree header = Tree::map();
  Tree metadata = Tree::map();
  for (const auto& [name, value] : content.metadata) metadata.add(name, value);
  header.add(std::string(metadata_key), metadata);

  // Wide types first, so that every tensor is aligned for readers that map the file.
  std::vector<std::pair<std::string, at::Tensor>> tensors(content.tensors.begin(), content.tensors.end());
  std::ranges::stable_sort(tensors, std::greater{}, [](const auto& entry) { return entry.second.element_size(); });
  size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const auto* type = std::ranges::find(element_types, tensor.scalar_type(), &ElementType::type);
    if (type == element_types.end()) throw RunError(fmt::format("'{}' has a type that cannot be saved", name));
    header.add(name, Tree::map({{"dtype", type->in_safetensors},
                                {"shape", Tree::list_of(tensor.sizes())},
                                {"data_offsets", Tree::list({offset, offset + tensor.nbytes()})}}));
    offset += tensor.nbytes();
  }

  std::string text = to_json(header);
  text.append((8 - text.size() % 8) % 8, ' ');
  const auto length = std::bit_cast<std::array<char, 8>>(uint64_t{text.size()});
  std::string to_encrypt;
  if (key) to_encrypt.reserve(length.size() + text.size() + offset);
  const auto write = [&](std::string_view bytes) { key ? void(to_encrypt += bytes) : file.write(bytes); };
  write({length.data(), length.size()});
  write(text);
  for (const auto& entry : tensors) {
    const at::Tensor plain = entry.second.detach().cpu().contiguous();
    write({static_cast<const char*>(plain.const_data_ptr()), plain.nbytes()});
  }
  if (key) file.write(key->encrypt(to_encrypt));
}

}  // namespace fovea
