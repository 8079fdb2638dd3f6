#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/models/networks.h>
#include <fovea/tools/spec/reference_page.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {

namespace {

std::string table_row(const KeyDescription& key) {
  return fmt::format("| `{}` | {} | {} | {} |\n", key.key, key.type,
                     key.default_value.empty() ? "" : "`" + key.default_value + "`", key.doc);
}

using Rows = std::vector<std::string>;

Rows rows_of(const std::vector<KeyDescription>& keys) {
  Rows rows;
  for (KeyDescription key : keys) {
    if (key.key == "dataset.format") key.type = detail::name_choices(formats().names());
    if (!key.doc.empty() && key.key != "model.type") rows.push_back(table_row(key));
  }
  return rows;
}

Rows rows_of_format(const std::string& name) {
  const auto format = formats().make(name);
  return rows_of(fields_of(*format).describe("dataset"));
}

Rows rows_of_network(const std::string& name) {
  Spec spec = spec_from_tree(Tree::map({{"model", Tree::map({{"type", name}})}}));
  Rows rows = rows_of(fields_of(spec).describe(""));
  for (const std::string& row : rows_of_format(spec.dataset.format)) std::erase(rows, row);
  return rows;
}

/// Each row stands once, under the values of `key` that have it with that default.
std::string sections(const std::string& key, const std::vector<std::string>& values,
                     Rows (*rows_for)(const std::string&)) {
  Rows rows;
  std::map<std::string, std::vector<std::string>> values_with;
  for (const std::string& value : values) {
    for (const std::string& row : rows_for(value)) {
      if (!values_with.contains(row)) rows.push_back(row);
      values_with[row].push_back(value);
    }
  }
  std::ranges::stable_sort(
      rows, {}, [&](const std::string& row) { return std::pair(-std::ssize(values_with[row]), values_with[row]); });
  std::string text;
  std::vector<std::string> current;
  for (const std::string& row : rows) {
    if (std::exchange(current, values_with[row]) != values_with[row]) {
      text += fmt::format("\n## {}\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n",
                          current == values ? "All specs" : fmt::format("`{}`: `{}`", key, fmt::join(current, "`, `")));
    }
    text += row;
  }
  return text;
}

}  // namespace

std::string spec_reference_page() {
  return "# Spec keys\n\nThis page is the output of `fovea info --spec-keys`. [Specs](spec.md) has the syntax.\n" +
         sections("model.type", networks().names(), rows_of_network) +
         sections("dataset.format", formats().names(), rows_of_format);
}

}  // namespace fovea
