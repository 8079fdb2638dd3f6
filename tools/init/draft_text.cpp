#include <algorithm>

#include <fmt/format.h>

#include <fovea/core/base/utf8.h>
#include <fovea/core/io/yaml.h>
#include <fovea/core/spec/references.h>
#include <fovea/tools/init/draft_text.h>

namespace fovea {

namespace {

std::vector<std::string> keys_in_order_of(const Tree* resolved, const Tree& map) {
  std::vector<std::string> keys = map.keys();
  if (resolved == nullptr) return keys;
  std::ranges::stable_sort(keys, {}, [&](const std::string& key) { return std::ranges::find(resolved->keys(), key); });
  return keys;
}

std::string map_text(const SpecDraft& draft, const Tree& map, const Tree* resolved, const std::string& path,
                     const std::string& indent) {
  std::string text;
  for (const std::string& name : keys_in_order_of(resolved, map)) {
    const std::string key = child_key(path, name);
    const auto entry = std::ranges::find(draft.entries(), key, &SpecDraft::Entry::key);
    text += indent + to_yaml_line(name) + ":";
    if (entry == draft.entries().end()) {
      text += "\n" +
              map_text(draft, map.at(name), resolved != nullptr ? resolved->find(name) : nullptr, key, indent + "  ");
    } else {
      const std::string comment = entry->comment.empty() ? "" : "   # " + printable_line(entry->comment);
      text += fmt::format(" {}{}\n", to_yaml_line(escape_references(entry->value)), comment);
    }
  }
  for (const SpecDraft::Remark& remark : draft.remarks()) {
    if (remark.section == path) text += fmt::format("{}# {}\n", indent, printable_line(remark.text));
  }
  return text;
}

}  // namespace

std::string draft_text(const SpecDraft& draft, const Tree& resolved) {
  return map_text(draft, draft.to_tree(), &resolved, "", "");
}

}  // namespace fovea
