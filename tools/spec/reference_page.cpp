#include <algorithm>

#include <fmt/format.h>

#include <fovea/models/networks.h>
#include <fovea/tools/spec/reference_page.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {
namespace {

std::string table_row(const KeyDescription& key) {
  return fmt::format("| `{}` | {} | {} | {} |\n", key.key, key.type,
                     key.default_value.empty() ? "" : "`" + key.default_value + "`", key.doc);
}

std::vector<std::string> rows_for(const std::string& network) {
  Spec spec = spec_from_tree(Tree::map({{"model", Tree::map({{"type", network}})}}));
  std::vector<std::string> rows;
  for (const KeyDescription& key : fields_of(spec).describe("")) {
    if (!key.doc.empty()) rows.push_back(table_row(key));
  }
  return rows;
}

}  // namespace

std::string spec_reference_page() {
  constexpr std::string_view header = "\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n";
  std::vector<std::vector<std::string>> tables;
  for (const std::string& network : networks().names()) tables.push_back(rows_for(network));
  const auto is_shared = [&](const std::string& row) {
    return std::ranges::all_of(tables, [&](const auto& table) { return std::ranges::count(table, row) > 0; });
  };

  std::string page = fmt::format(
      "# Spec keys\n\nThis page is the output of `fovea info --spec-keys`. [Specs](spec.md) has the syntax.\n\n"
      "## All networks{}",
      header);
  for (const std::string& row : tables.at(0)) page += is_shared(row) ? row : "";
  for (size_t index = 0; index < tables.size(); ++index) {
    std::erase_if(tables[index], [](const std::string& row) { return row.starts_with("| `model.type`"); });
    std::string own;
    for (const std::string& row : tables[index]) own += is_shared(row) ? "" : row;
    if (!own.empty()) page += fmt::format("\n## `model.type: {}`{}{}", networks().names()[index], header, own);
  }
  return page;
}

}  // namespace fovea
