#include <fovea/models/networks.h>

namespace fovea {

std::shared_ptr<Network> network_named_in(const Tree& model_section) {
  if (!model_section.is_map() && !model_section.is_null()) reject_value(model_section, "model", "a map of keys");
  const Tree* type = model_section.find("type");
  if (type == nullptr) {
    for (const std::string& key : model_section.keys()) {
      if (const std::string hint = suggest(key, {"type"}, ""); hint.starts_with("did you mean")) {
        throw InputError(fmt::format("{}unknown key 'model.{}'", model_section.at(key).place.prefix(), key), hint);
      }
    }
    throw InputError(model_section.place.prefix() + "model.type is missing",
                     "set it to " + detail::name_choices(networks().names()));
  }
  return networks().make(detail::read_name(*type, "model.type", networks().names()));
}

std::shared_ptr<Network> read_network(const Tree& model_section) {
  std::shared_ptr<Network> network = network_named_in(model_section);
  fields_of(*network).read(model_section, "model");
  return network;
}

Tree write_network(Network& network) { return fields_of(network).write(); }

}  // namespace fovea
