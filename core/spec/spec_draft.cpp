#include <fovea/core/base/text.h>
#include <fovea/core/spec/spec_draft.h>

namespace fovea {

namespace {

bool is_or_lies_under(const std::string& key, const std::string& parent) {
  return (key + ".").starts_with(parent + ".");
}

Tree& node_at(Tree& tree, const std::string& dotted_key) {
  Tree* node = &tree;
  for (const std::string& part : split(dotted_key, '.'))
    node = node->find(part) != nullptr ? node->find(part) : &node->set(part, {});
  return *node;
}

}  // namespace

void SpecDraft::set(const std::string& key, Tree value, std::string comment) {
  erase(key);
  for (Entry& entry : entries_) {
    if (!is_or_lies_under(key, entry.key)) continue;
    node_at(entry.value, key.substr(entry.key.size() + 1)) = std::move(value);
    if (!comment.empty()) entry.comment = std::move(comment);
    return;
  }
  entries_.push_back({.key = key, .value = std::move(value), .comment = std::move(comment)});
}

void SpecDraft::erase(const std::string& key) {
  std::erase_if(entries_, [&](const Entry& entry) { return is_or_lies_under(entry.key, key); });
  for (Entry& entry : entries_) {
    if (!is_or_lies_under(key, entry.key)) continue;
    const std::vector<std::string> parts = split(key.substr(entry.key.size() + 1), '.');
    Tree* parent = &entry.value;
    for (size_t depth = 0; depth + 1 < parts.size() && parent != nullptr; ++depth) parent = parent->find(parts[depth]);
    if (parent != nullptr) parent->erase(parts.back());
  }
}

Tree SpecDraft::to_tree() const {
  Tree tree = Tree::map();
  for (const Entry& entry : entries_) node_at(tree, entry.key) = entry.value;
  return tree;
}

}  // namespace fovea
