#include <fovea/core/base/limits.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/class_records.h>
#include <fovea/data/unicode.h>

namespace fovea {
namespace {

/// Numbers come first, by their values.
std::vector<std::string> sorted_names(const std::vector<NamedImage>& images) {
  std::set<std::string> distinct;
  for (const NamedImage& image : images) distinct.insert(image.names.begin(), image.names.end());
  std::vector<std::string> names(distinct.begin(), distinct.end());
  std::ranges::stable_sort(names, {}, [](const std::string& name) { return parse_number(name).value_or(INFINITY); });
  return names;
}

ClassTable table_of_names(const std::vector<std::string>& written, const Source& first, const DatasetOptions& options) {
  std::map<std::string, std::string> spellings;
  std::vector<std::string> names;
  for (const std::string& name : written) {
    const std::string mapped = options.mapped_class(name);
    const auto [known, is_new] = spellings.emplace(folded(mapped), mapped);
    if (is_new) names.push_back(mapped);
    if (composed(known->second) != composed(mapped))
      log::warn("{}: '{}' and '{}' are one class, since names match whatever their letter case", first.key,
                known->second, mapped);
  }
  if (names.empty() || names.size() > limits::class_names)
    throw InputError(fmt::format("{}: its labels have {}", first.key, counted(names.size(), "class", "classes")),
                     "check that they are the labels of whole images");
  return ClassTable(names);
}

}  // namespace

Records class_records(std::vector<NamedImage> images, const std::vector<std::string>& declared, const Source& first,
                      const DatasetOptions& options, const std::optional<ClassTable>& classes) {
  const std::vector<std::string> written = declared.empty() ? sorted_names(images) : declared;
  if (first.is_training()) options.warn_of_unused_mappings(written);
  Records records{.classes = classes ? *classes : table_of_names(written, first, options)};
  std::map<std::string, size_t> unlisted;
  std::vector<size_t> counts(records.classes.size());
  for (NamedImage& image : images) {
    std::set<int64_t> labels;
    for (const std::string& name : image.names) {
      const std::optional<int64_t> label = find_in_any_form(records.classes, options.mapped_class(name));
      label ? void(labels.insert(*label)) : void(++unlisted[name]);
    }
    for (const int64_t label : labels) ++counts[label];
    const experimental::ImageLabels own{.classes = records.classes.size(),
                                        .labels = {labels.begin(), labels.end()},
                                        .place = labels.size() == 1 ? "" : image.place,
                                        .has_only_other_names = labels.empty() && !image.names.empty()};
    records.items.push_back({.image = std::move(image.image),
                             .read_image = std::move(image.read_image),
                             .label_set = std::make_shared<const experimental::ImageLabels>(own)});
  }
  for (Record& record : records.items) {
    const std::vector<int64_t>& labels = record.label_set->labels;
    if (!labels.empty()) record.label = std::ranges::min(labels, {}, [&](int64_t label) { return counts[label]; });
  }

  std::vector<std::string> strays;
  for (const auto& [name, count] : unlisted) strays.push_back(fmt::format("{} ({})", name, count));
  if (!strays.empty() && std::ranges::max(counts) == 0)
    throw InputError(
        fmt::format("{}: none of its names is a class: {}", first.key, first_few(strays, 10)),
        fmt::format("the classes are {}; dataset.class_map renames labels", first_few(records.classes.names())));
  if (!strays.empty())
    log::warn("{}: left out names that are no class, and without model.multi_label the images that have only those: {}",
              first.key, first_few(strays, 10));
  return records;
}

}  // namespace fovea
