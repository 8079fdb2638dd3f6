#include <algorithm>
#include <cstring>
#include <functional>
#include <set>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/core/torch/zip_archive.h>
#include <fovea/core/weights/element_types.h>
#include <fovea/core/weights/pickle.h>
#include <fovea/core/weights/torch_file.h>

namespace fovea {
namespace {

using PickleKind = PickleValue::Kind;

/// The bytes of the storage with a given key.
using StorageReader = std::function<at::Tensor(const std::string& key)>;

size_t most_bytes_in(const Path& path) { return limits::weight_expansion * InputFile(path).size(); }

InputError expands_too_far(const Path& path) {
  return InputError(fmt::format("{}: expands to over {} times its size, which no weights do", path.string(),
                                limits::weight_expansion),
                    "save them with safetensors");
}

at::Tensor copy_of_bytes(std::string_view bytes) {
  at::Tensor tensor = at::empty({static_cast<int64_t>(bytes.size())}, at::kByte);
  if (!bytes.empty()) std::memcpy(tensor.data_ptr(), bytes.data(), bytes.size());
  return tensor;
}

/// A persistent id is ("storage", type, key, device, element count).
at::ScalarType storage_type(const PickleValue& storage, const Path& path) {
  const std::string name = storage.items.size() >= 5 ? storage.items[1]->text : "unknown";
  const auto* type = std::ranges::find(element_types, name, &ElementType::in_pickle);
  if (type == element_types.end()) {
    throw InputError(fmt::format("{}: holds a tensor of the unsupported type {}", path.string(), name));
  }
  return type->type;
}

class StateDictCollector {
 public:
  StateDictCollector(Path path, StorageReader read)
      : path_(std::move(path)), read_storage_(std::move(read)), bytes_left_(most_bytes_in(path_)) {}

  TensorMap collect(const PickleValue& root, const PickleReader& pickle) {
    visit(root, "", 0);
    std::vector<std::string> foreign = pickle.calls();
    std::erase_if(foreign, [](const std::string& name) {
      return name.starts_with("torch._utils._rebuild_") || name == "collections.OrderedDict";
    });
    if (tensors_.empty()) {
      throw InputError(
          fmt::format("{}: holds no state dict{}", path_.string(),
                      foreign.empty() ? "" : "; it asks to run " + first_few(foreign, 3) + ", and nothing was run"),
          "save the weights with torch.save(model.state_dict(), path), or as safetensors");
    }
    if (!foreign.empty()) {
      log::warn("{}: also asks to run {}; nothing was run, and only its tensors were read", path_.string(),
                first_few(foreign, 3));
    }
    return std::move(tensors_);
  }

 private:
  static constexpr int max_depth = 16;

  /// Strides of 0 and shared keys make much out of few bytes.
  void spend(size_t bytes) {
    if (bytes > bytes_left_) throw expands_too_far(path_);
    bytes_left_ -= bytes;
  }

  void visit(const PickleValue& value, const std::string& name, int depth) {
    if (depth > max_depth) return;
    spend(1 + name.size() / 8);
    if (value.kind == PickleKind::call && value.text.starts_with("torch._utils._rebuild_parameter")) {
      if (!value.items.empty()) visit(*value.items[0], name, depth + 1);
    } else if (value.kind == PickleKind::call && value.text.starts_with("torch._utils._rebuild_tensor")) {
      if (!name.empty()) spend((tensors_[name] = rebuild(value.items, name)).numel());
    } else if (visited_.insert(&value).second) {
      visit_entries(value.key_values, name, depth);
      // Python 2 pickles an OrderedDict as a call on a list of pairs.
      if (value.text == "collections.OrderedDict" && !value.items.empty()) {
        for (const PickleValue* pair : value.items[0]->items) visit_entries(pair->items, name, depth);
      }
    }
  }

  void visit_entries(const std::vector<PickleValue*>& key_values, const std::string& name, int depth) {
    for (size_t index = 0; index + 1 < key_values.size(); index += 2) {
      const PickleValue& key = *key_values[index];
      if (key.kind == PickleKind::text) {
        visit(*key_values[index + 1], name.empty() ? key.text : name + "." + key.text, depth + 1);
      }
    }
  }

  /// The arguments are (storage, offset, sizes, strides, ...).
  at::Tensor rebuild(const std::vector<PickleValue*>& arguments, const std::string& name) {
    const auto damaged = [&] {
      return InputError(fmt::format("{}: is damaged: the tensor '{}' does not fit its data", path_.string(), name));
    };
    if (arguments.size() < 4 || arguments[0]->kind != PickleKind::persistent_id ||
        arguments[2]->items.size() > limits::tensor_dimensions)
      throw damaged();
    const at::ScalarType type = storage_type(*arguments[0], path_);
    const std::string& key = arguments[0]->items[2]->text;
    if (!storages_.contains(key)) spend((storages_[key] = read_storage_(key)).nbytes());
    const auto integers = [](const PickleValue& sequence) {
      std::vector<int64_t> values;
      for (const PickleValue* item : sequence.items) values.push_back(item->integer);
      return values;
    };
    try {
      return storages_[key].view(type).as_strided(integers(*arguments[2]), integers(*arguments[3]),
                                                  arguments[1]->integer);
    } catch (const c10::Error&) {
      throw damaged();
    }
  }

  Path path_;
  StorageReader read_storage_;
  size_t bytes_left_;
  TensorMap storages_;
  TensorMap tensors_;
  std::set<const PickleValue*> visited_;
};

/// The element size of each storage that `root` refers to. The legacy format needs it to find the storages' ends.
std::map<std::string, size_t> element_sizes(const PickleValue& root, const Path& path) {
  std::map<std::string, size_t> sizes;
  std::set<const PickleValue*> seen{&root};
  for (std::vector<const PickleValue*> pending{&root}; !pending.empty();) {
    const PickleValue& value = *pending.back();
    pending.pop_back();
    if (value.kind == PickleKind::persistent_id && value.items.size() >= 5) {
      sizes[value.items[2]->text] = at::elementSize(storage_type(value, path));
    }
    for (const auto* children : {&value.items, &value.key_values}) {
      std::ranges::copy_if(*children, std::back_inserter(pending),
                           [&](auto* item) { return seen.insert(item).second; });
    }
  }
  return sizes;
}

}  // namespace

TensorMap read_torch_zip(const Path& path) {
  try {
    libtorch::ZipArchive archive(path.string());
    if (archive.has("constants.pkl")) {
      throw InputError(fmt::format("{}: is a TorchScript program, not a state dict", path.string()),
                       "save its weights with torch.save(torch.jit.load(path).state_dict(), new_path)");
    }
    const auto record = [&](const std::string& name) {
      if (archive.size_of(name) > most_bytes_in(path)) throw expands_too_far(path);
      return archive.read(name);
    };
    const std::string bytes = record("data.pkl");
    PickleReader pickle(bytes, path.string());
    StateDictCollector collector(path, [&](const std::string& key) { return copy_of_bytes(record("data/" + key)); });
    return collector.collect(pickle.read(), pickle);
  } catch (const c10::Error& error) {
    throw InputError(fmt::format("{}: is a zip archive, but is cut short or was not written by torch.save ({})",
                                 path.string(), split(message_of(error), '.')[0]),
                     "copy or download it again; if it is an ordinary archive, unpack it");
  }
}

TensorMap read_torch_legacy(const Path& path) {
  const std::string bytes = read_file(path);
  PickleReader pickle(bytes, path.string());
  for (int header = 0; header < 3; ++header) pickle.read();  // a magic number, a version and the writer's system
  const PickleValue& root = pickle.read();
  const auto sizes = element_sizes(root, path);
  std::map<std::string, std::string_view> storages;
  for (const PickleValue* key : pickle.read().items) {
    const auto size = sizes.find(key->text);
    if (size == sizes.end()) break;  // it belongs to an object that is not read, and its length is unknown
    storages[key->text] = pickle.take(pickle.take_unsigned(8) * size->second);
  }
  StateDictCollector collector(path, [&](const std::string& key) { return copy_of_bytes(storages[key]); });
  return collector.collect(root, pickle);
}

}  // namespace fovea
