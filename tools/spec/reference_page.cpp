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

std::vector<std::string> rows_for(const std::string& network) {
  Spec spec = spec_from_tree(Tree::map({{"model", Tree::map({{"type", network}})}}));
  std::vector<std::string> rows;
  for (const KeyDescription& key : fields_of(spec).describe("")) {
    if (!key.doc.empty() && key.key != "model.type") rows.push_back(table_row(key));
  }
  return rows;
}

}  // namespace

// Each row stands once, under the networks that have it with that default.
std::string spec_reference_page() {
  std::vector<std::string> rows;
  std::map<std::string, std::vector<std::string>> networks_with;
  for (const std::string& network : networks().names()) {
    for (const std::string& row : rows_for(network)) {
      if (!networks_with.contains(row)) rows.push_back(row);
      networks_with[row].push_back(network);
    }
  }
  std::ranges::stable_sort(
      rows, {}, [&](const std::string& row) { return std::pair(-std::ssize(networks_with[row]), networks_with[row]); });
  std::string page =
      "# Spec keys\n\nThis page is the output of `fovea info --spec-keys`. [Specs](spec.md) has the syntax.\n";
  std::vector<std::string> current;
  for (const std::string& row : rows) {
    if (std::exchange(current, networks_with[row]) != networks_with[row]) {
      page +=
          fmt::format("\n## {}\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n",
                      current == networks().names() ? "All networks"
                                                    : fmt::format("`model.type`: `{}`", fmt::join(current, "`, `")));
    }
    page += row;
  }
  return page;
}

}  // namespace fovea
