#include <fmt/format.h>

#include <fovea/core/io/yaml.h>
#include <fovea/core/spec/references.h>
#include <fovea/tools/tao/import.h>
#include <fovea/tools/workflows/read_spec.h>

namespace fovea {

Spec read_spec(const Path& path, const Overrides& overrides, std::vector<InputError>* errors, const Mounts& mounts) {
  const std::optional<ImportedSpec> imported = import_tao_spec(path, mounts, overrides);
  if (imported) imported->announce();
  Tree tree = imported ? imported->as_experiment() : read_yaml(path);
  if (!tree.is_map()) {
    throw InputError(fmt::format("{}: is {}, not a spec", path.string(), tree.is_null() ? "empty" : "no YAML map"),
                     "a spec has the sections model, dataset and train; configs/ has examples");
  }
  apply_overrides(imported ? imported->own_overrides : overrides, tree);
  if (tree.find("results_dir") == nullptr) {
    tree.add("results_dir", escape_references("runs/" + path.stem().string())).place = tree.place;
  }
  Spec spec = spec_from_tree(resolve_references(tree), errors);
  if (imported) spec.key = imported->key;
  return spec;
}

}  // namespace fovea
