#include <fmt/ranges.h>

#include <fovea/core/base/log.h>
#include <fovea/core/spec/difference.h>
#include <fovea/models/networks.h>
#include <fovea/tools/run/inherit.h>

namespace fovea {
namespace {

/// Whether trained weights mean something else once this key changes. The others choose how a run trains or decodes,
/// or name the old classes.
bool shapes_the_weights(const Network& network, const std::string& key) {
  if (key.starts_with("model.backbone_options")) return true;
  constexpr std::array own_to_each_run{"type",           "pretrained", "inherit",   "freeze", "freeze_batch_norm",
                                       "batch_norm_eps", "dropout",    "drop_path", "loss",   "nms",
                                       "output",         "classes"};
  const auto is_of_each_run = [&](const std::string& part) { return std::ranges::count(own_to_each_run, part) > 0; };
  return std::ranges::none_of(split(key, '.'), is_of_each_run) && !is_under_any(key, network.keys_of_each_run()) &&
         !steers_only_decoding(network, key);
}

bool is_written(const Spec& spec, const std::string& key) {
  return spec.model_as_written.find_path(key.substr(key.find('.') + 1)) != nullptr;
}

/// From the checkpoint's values to the spec's. Another network takes only its backbone, and so only that one's input.
std::vector<Difference> telling_differences(const Spec& spec, const Tree& model_section) {
  if (!model_section.is_map()) return {};
  const Tree* type = model_section.find("type");
  const bool is_same_network = type != nullptr && type->text() == spec.network->options.type;
  const Tree* backbone = model_section.find("backbone");
  const bool keeps_the_backbone = !is_written(spec, "model.backbone") ||
                                  (backbone != nullptr && backbone->text() == spec.network->options.backbone);
  const auto tells = [&](const std::string& key) {
    if (model_section.find_path(key.substr(key.find('.') + 1)) == nullptr) return false;
    if (is_under_any(key, {"model.backbone_options"})) return keeps_the_backbone;
    if (is_same_network) return shapes_the_weights(*spec.network, key);
    return is_under_any(key, {"model.backbone", "model.mean", "model.std", "model.grayscale", "model.bands",
                              "model.band_low", "model.band_high"});
  };
  std::vector<Difference> found = differences(model_section, write_network(*spec.network), "model");
  std::erase_if(found, [&](const Difference& difference) { return !tells(difference.key); });
  return found;
}

/// The spec's resolved `backbone_options` hold the defaults of the backbone that goes, so only the written ones stay.
void switch_backbone(Spec& spec, const Tree& backbone) {
  Tree model = write_network(*spec.network);
  const Tree* written = spec.model_as_written.find("backbone_options");
  model.set("backbone", backbone);
  model.set("backbone_options", written != nullptr ? *written : Tree::map());
  spec.network = read_network(model);
}

}  // namespace

bool steers_only_decoding(const Network& network, const std::string& key) {
  const bool changes_the_input = is_under_any(key, {"model.resize", "model.crop_fraction", "model.max_short_side",
                                                    "model.interpolation", "model.crop_rounding"});
  return !changes_the_input && is_under_any(key, network.keys_outside_graph());
}

bool is_inherited(const Spec& spec, const std::string& key) {
  return spec.network->options.inherit && shapes_the_weights(*spec.network, key) && !is_written(spec, key);
}

std::vector<std::string> inherit_unset_keys(Spec& spec, const Tree& model_section) {
  std::vector<std::string> keys;
  const Tree* backbone = model_section.find("backbone");
  if (backbone != nullptr && backbone->text() != spec.network->options.backbone &&
      is_inherited(spec, "model.backbone")) {
    switch_backbone(spec, *backbone);
    keys.emplace_back("model.backbone");
  }
  Tree tree = Tree::map({{"model", write_network(*spec.network)}});
  for (const Difference& difference : telling_differences(spec, model_section)) {
    if (!is_inherited(spec, difference.key)) continue;
    Tree* node = &tree;
    for (const std::string& part : split(difference.key, '.'))
      node = node->find(part) != nullptr ? node->find(part) : &node->add(part, {});
    *node = *model_section.find_path(difference.key.substr(difference.key.find('.') + 1));
    keys.push_back(difference.key);
  }
  if (!keys.empty()) spec.network = read_network(tree.at("model"));
  return keys;
}

void fit_spec_to_pretrained(Spec& spec, const Pretrained& pretrained) {
  if (const auto keys = inherit_unset_keys(spec, pretrained.model_section); !keys.empty())
    log::info("{}: the spec inherits {}", pretrained.origin, fmt::join(keys, ", "));
  std::vector<std::string> lines;
  bool has_unset = false;
  for (const Difference& difference : telling_differences(spec, pretrained.model_section)) {
    lines.push_back(difference.describe());
    has_unset |= !is_written(spec, difference.key);
  }
  if (lines.empty()) return;
  log::warn("{} was trained with other settings, so its weights may not fit or may mean something else:\n  {}{}",
            pretrained.origin, fmt::join(lines, "\n  "),
            has_unset
                ? "\n  hint: model.inherit=true takes the checkpoint's values for the keys that the spec leaves unset"
                : "");
}

}  // namespace fovea
