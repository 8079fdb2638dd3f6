#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/text_file.h>
#include <fovea/core/io/yaml.h>
#include <fovea/data/formats/name_table.h>
#include <fovea/data/formats/yolo_dataset.h>
#include <fovea/data/layouts/path_names.h>

namespace fovea {
namespace {

bool is_there(const Path& path) {
  std::error_code ignored;
  return exists(path, ignored);
}

Path tidied(const Path& path) { return (path / "").lexically_normal().parent_path(); }

Path with_slashes(std::string written) {
  std::ranges::replace(written, '\\', '/');
  return written;
}

}  // namespace

bool is_yaml_file(const Path& path) {
  const std::string ending = lowercase(path.extension().string());
  return ending == ".yaml" || ending == ".yml";
}

std::string yolo_labels_for(const std::string& images) {
  std::vector<std::string> parts = split(images, '/');
  const auto holds_images = [](const std::string& part) { return lowercase(part) == "images" || part == "JPEGImages"; };
  const auto last = std::find_if(parts.rbegin(), parts.rend(), holds_images);
  if (last != parts.rend()) *last = "labels";
  return fmt::format("{}", fmt::join(parts, "/"));
}

DataYaml::DataYaml(const Path& path)
    : path_(std::filesystem::absolute(path).lexically_normal()), content_(read_yaml(path)) {
  if (const Tree* shape = content_.find("kpt_shape"))
    throw InputError(shape->place.prefix() + "kpt_shape marks a dataset of keypoints, which Fovea does not read",
                     "to train on its boxes, keep the first five numbers of each line, and remove kpt_shape");
  if (content_.find("names") == nullptr && content_.find("nc") == nullptr)
    throw InputError(path.string() + ": has no 'names', as a data.yaml has", "list the classes there");
}

std::map<int64_t, std::string> DataYaml::names() const {
  const Tree* listed = content_.find("names");
  const Tree* count = content_.find("nc");
  const int64_t declared = count == nullptr ? -1 : Codec<int64_t>::read(*count, "nc", between(1, limits::class_names));
  std::map<int64_t, std::string> names;
  if (listed == nullptr) {
    for (int64_t number = 0; number < declared; ++number) names[number] = std::to_string(number);
    return names;
  }
  if (listed->items().empty()) reject_value(*listed, "names", "a list or a map of classes");
  for (size_t index = 0; index < listed->items().size(); ++index) {
    const Tree& name = listed->items()[index];
    const std::optional<int64_t> number =
        listed->is_map() ? parse_integer(listed->keys()[index]) : std::optional<int64_t>(index);
    if (number < 0 || std::cmp_greater(*number, limits::class_names))
      throw InputError(
          fmt::format("{}names has the key '{}', which is no class number", name.place.prefix(), listed->keys()[index]),
          "write it as 0: cat");
    if (!names.emplace(*number, trim(Codec<std::string>::read(name, "names", {}))).second)
      throw InputError(fmt::format("{}names has the number {} twice", name.place.prefix(), *number));
  }
  if (count != nullptr && declared != std::ssize(names))
    throw InputError(
        fmt::format("{}nc is {}, but there are {}", count->place.prefix(), declared, counted(names.size(), "name")),
        "a missing name would shift all after it; correct one of the two");
  return names;
}

// A data.yaml is written for one machine, and Roboflow's is written for no folder at all. So what lies beside the file
// comes first, with leading folders dropped one by one as long as the split's own name is left.
Path DataYaml::locate(const Tree& written, const std::string& key) const {
  const Path folder = path_.parent_path();
  const Tree* base = content_.find("path");
  const Path own = with_slashes(Codec<std::string>::read(written, key, {}));
  const Path whole =
      ((base != nullptr && base->is_scalar() ? with_slashes(base->text()) : Path()) / own).lexically_normal();
  Path as_written = tidied(resolve_path(whole.string(), folder));
  const std::optional<Split> named =
      discovery::split_named_in(own.filename().empty() ? own.parent_path().string() : own.string());

  std::vector<std::string> parts = split(whole.relative_path().string(), '/');
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == ".." || part == "."; });
  const auto own_parts =
      std::ranges::count_if(own, [](const Path& part) { return !part.empty() && part != ".." && part != "."; });
  for (auto first = parts.begin(); first != parts.end(); ++first) {
    const std::string rest = fmt::format("{}", fmt::join(first, parts.end(), "/"));
    if (named && discovery::split_named_in(rest) != named) break;
    if (own.is_relative() && parts.end() - first < own_parts && is_there(as_written)) break;
    if (!is_there(folder / rest)) continue;
    if (folder / rest != as_written && is_there(as_written))
      log::warn("{}{} leads to {}, but {} lies beside the file, and is taken", written.place.prefix(), key,
                as_written.string(), (folder / rest).string());
    return folder / rest;
  }
  if (is_there(as_written)) return as_written;
  if (is_there(folder / own)) return tidied(folder / own);
  throw InputError(fmt::format("{}{} is '{}', which is neither at {} nor beside the file", written.place.prefix(), key,
                               written.text(), as_written.string()),
                   "correct it, or name the folders in the spec");
}

std::vector<Source> DataYaml::sources(Split split) const {
  const auto names_it = [&](const std::string& written) {
    const std::string plain = lowercase(written);
    return plain == name_of(split) || (split == Split::val && (plain == "valid" || plain == "validation"));
  };
  const auto found_key = std::ranges::find_if(content_.keys(), names_it);
  const std::string key = found_key == content_.keys().end() ? name_of(split) : *found_key;
  const Tree* written = content_.find(key);
  if (written == nullptr || written->is_null() || (written->is_scalar() && written->text().empty())) return {};
  std::vector<Source> found;
  for (const Tree& one : written->is_list() ? written->items() : std::vector{*written}) {
    const Path place = locate(one, key);
    if (is_directory(place)) {
      const Path labels = yolo_labels_for(place);
      found.push_back({.images = place, .labels = is_there(labels) ? labels : place});
      continue;
    }
    const bool is_inside = discovery::lies_in(place, path_.parent_path());
    const Path top = is_inside ? path_.parent_path() : place.parent_path();
    found.push_back({.images = top, .labels = top, .list = place});
  }
  return found;
}

bool is_data_yaml(const Path& path) {
  if (!is_yaml_file(path) || InputFile(path).size() > limits::spec_bytes) return false;
  const std::string text = read_text_file(path, limits::spec_bytes, "a data.yaml");
  const auto has_key = [lines = lines_of(text)](const char* key) {
    return std::ranges::any_of(lines, [&](const std::string& line) { return line.starts_with(key); });
  };
  return (has_key("names:") || has_key("nc:")) && !has_key("model:") && !has_key("backbone:");
}

std::optional<Path> find_yolo_names(const Path& labels, const std::optional<Path>& root) {
  constexpr int most_levels = 4;
  Path folder = tidied(std::filesystem::absolute(labels));
  for (int level = 0; level < most_levels; ++level, folder = folder.parent_path()) {
    std::set<Path> found;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      const Path& path = entry.path();
      if (is_yaml_file(path) && !path.filename().native().starts_with('.') && entry.is_regular_file(ignored) &&
          is_data_yaml(path))
        found.insert(path);
    }
    if (found.contains(folder / "data.yaml")) return folder / "data.yaml";
    if (found.empty())
      std::ranges::copy_if(names_files_near(folder, folder), std::inserter(found, found.end()),
                           [](const Path& path) { return path.extension() != ".csv" && path.extension() != ".tsv"; });
    if (found.empty() && root && folder == tidied(std::filesystem::absolute(*root))) break;
    if (found.empty()) continue;
    for (const Path& other : found) {
      if (read_yolo_names(other) != read_yolo_names(*found.begin()))
        throw InputError(fmt::format("{} and {} name different classes", found.begin()->string(), other.string()),
                         "choose one with dataset.names_file");
    }
    return *found.begin();
  }
  return std::nullopt;
}

std::map<int64_t, std::string> read_yolo_names(const Path& path) {
  if (is_yaml_file(path)) return DataYaml(path).names();
  std::map<int64_t, std::string> names;
  for (const std::string& name : read_names(path)) names.emplace(names.size(), name);
  return names;
}

}  // namespace fovea
