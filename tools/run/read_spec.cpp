#include <fmt/format.h>

#include <fovea/core/base/log.h>
#include <fovea/core/spec/references.h>
#include <fovea/tools/run/published_model.h>
#include <fovea/tools/run/read_spec.h>
#include <fovea/tools/run/run_folder.h>
#include <fovea/tools/tao/import.h>

namespace fovea {
namespace {

/// A run's resolved spec names the folder where it was trained, which may hold another run by now.
void follow_moved_run(const Path& path, const Overrides& overrides, Tree& tree) {
  Tree* named = tree.find("results_dir");
  const Path folder = std::filesystem::absolute(path).lexically_normal().parent_path();
  const bool is_the_runs = path.filename() == "spec.yaml" || path.filename() == "spec.fovea.yaml";
  const auto moves_results = [](const std::string& word) { return word.starts_with("results_dir="); };
  if (named == nullptr || !is_the_runs || std::ranges::any_of(overrides, moves_results) ||
      !run_was_at(folder, named->text()))
    return;
  log::info("this run was trained in {}, and is now in {}", named->text(), folder.string());
  tree.set("results_dir", escape_references(folder.string()));
}

}  // namespace

Spec read_spec(const Path& path, const Overrides& overrides, std::vector<InputError>* errors, const Mounts& mounts) {
  Tree tree;
  const std::optional<ImportedSpec> imported = import_tao_spec(path, mounts, overrides, &tree);
  if (imported) imported->announce();
  if (imported) tree = imported->as_experiment();
  if (!tree.is_map()) {
    throw InputError(fmt::format("{}: is {}, not a spec", path.string(), tree.is_null() ? "empty" : "no YAML map"),
                     "a spec has the sections model, dataset and train; configs/ has examples");
  }
  follow_moved_run(path, overrides, tree);
  apply_overrides(imported ? imported->own_overrides : overrides, tree);
  if (tree.find("results_dir") == nullptr) {
    tree.add("results_dir", escape_references("runs/" + path.stem().string())).place = tree.place;
  }
  tree = resolve_references(tree);
  complete_from_published(tree);
  Spec spec = spec_from_tree(tree, errors);
  if (imported) spec.key = imported->key;
  return spec;
}

}  // namespace fovea
