#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/host.h>
#include <fovea/core/spec/references.h>

namespace fovea {
namespace {

class ReferenceResolver {
 public:
  explicit ReferenceResolver(const Tree& root) : root_(root) {}

  Tree resolve(Tree tree) {
    if (++work_ + tree.text().size() > max_work) fail(tree, "the references expand without bound");
    if (tree.is_scalar()) return tree.text().find("${") == std::string::npos ? tree : substitute(tree);
    for (Tree& item : tree.items()) item = resolve(std::move(item));
    return tree;
  }

 private:
  static constexpr size_t max_work = 4'000'000;
  static constexpr size_t max_chain = 64;

  [[noreturn]] static void fail(const Tree& at, const std::string& problem, const std::string& hint = {}) {
    throw InputError(at.place.prefix() + problem, hint);
  }

  Tree look_up(const std::string& name, const Tree& at) {
    if (name.starts_with("env:")) {
      const auto value = environment_variable(name.c_str() + 4);
      if (!value) fail(at, fmt::format("${{{}}} names a variable that is unset or empty", name));
      Tree tree = Tree::plain(*value);
      tree.place = at.place;
      return tree;
    }
    const Tree* target = root_.find_path(name);
    if (target == nullptr) {
      fail(at, fmt::format("${{{}}} names a key that the spec does not set", name),
           fmt::format("give the key's full path; for an environment variable, write ${{env:{}}}", name));
    }
    if (std::ranges::count(chain_, name) > 0 || chain_.size() == max_chain) {
      fail(at, fmt::format("references form a loop: {} -> {}", fmt::join(chain_, " -> "), name));
    }
    chain_.push_back(name);
    Tree value = resolve(*target);
    chain_.pop_back();
    work_ += value.text().size();
    return value;
  }

  Tree substitute(const Tree& scalar) {
    const std::string& text = scalar.text();
    std::string result;
    Place place = scalar.place;
    for (size_t at = 0; at < text.size();) {
      if (text.compare(at, 3, "$${") == 0) {
        result += "${";
        at += 3;
      } else if (text.compare(at, 2, "${") == 0) {
        const size_t end = text.find('}', at);
        if (end == std::string::npos) fail(scalar, fmt::format("the reference in '{}' has no closing brace", text));
        Tree value = look_up(text.substr(at + 2, end - at - 2), scalar);
        if (at == 0 && end + 1 == text.size()) return value;
        if (!value.is_scalar()) fail(scalar, fmt::format("'{}' puts a list, a map or nothing inside text", text));
        // "${results_dir}/x" must stay relative to whatever results_dir was relative to.
        if (at == 0) place.base = value.place.base;
        result += value.text();
        at = end + 1;
      } else {
        result += text[at++];
      }
    }
    Tree tree(result);
    tree.place = place;
    return tree;
  }

  const Tree& root_;
  std::vector<std::string> chain_;
  size_t work_ = 0;
};

}  // namespace

Tree resolve_references(const Tree& root) { return ReferenceResolver(root).resolve(root); }

Tree escape_references(Tree tree) {
  for (Tree& item : tree.items()) item = escape_references(std::move(item));
  std::string text = tree.text();
  for (size_t at = text.find("${"); at != std::string::npos; at = text.find("${", at + 3)) text.insert(at, "$");
  return text == tree.text() ? tree : Tree(text);
}

}  // namespace fovea
