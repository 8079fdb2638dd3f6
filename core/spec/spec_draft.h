#pragma once

#include <string>
#include <vector>

#include <fovea/core/base/tree.h>

namespace fovea {

namespace experimental {

/// `fast` is a network for a camera, and `accurate` the best one.
enum class Preset { fast, accurate };
inline std::vector<std::string> choice_names(Preset) { return {"fast", "accurate"}; }

/// What the user wants of the spec.
struct SpecGoal {
  Preset preset = Preset::fast;
  bool has_gpu = false;

  bool is_accurate() const { return preset == Preset::accurate; }
};

}  // namespace experimental

/// The spec that `init` is writing. Its format, its task and its network add to it, in that order.
class SpecDraft {
 public:
  struct Entry {
    std::string key;  ///< dotted, as "model.anchors"
    Tree value;
    std::string comment;
  };

  struct Remark {
    std::string section;
    std::string text;
  };

  experimental::SpecGoal goal;

  /// Replaces what was set for `key` before. A map stays on its key's line; to give each of its keys a line, set those.
  void set(const std::string& key, Tree value, std::string comment = {});
  void erase(const std::string& key);
  /// A line of comment at the end of a section, such as a key that the user may want.
  void add_remark(std::string section, std::string text) { remarks_.push_back({std::move(section), std::move(text)}); }

  /// All that has been set, as nested maps.
  Tree to_tree() const;
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Remark>& remarks() const { return remarks_; }

 private:
  std::vector<Entry> entries_;
  std::vector<Remark> remarks_;
};

}  // namespace fovea
