#include <fovea/models/classification/classifier.h>
#include <fovea/models/detectnet/detectnet.h>
#include <fovea/models/networks.h>
#include <fovea/models/rcnn/rcnn.h>
#include <fovea/models/segformer/segformer.h>
#include <fovea/models/ssd/ssd.h>

namespace fovea {

Registry<Network>& networks() {
  static Registry<Network> table = [] {
    Registry<Network> own("network");
    own.add_built_in<ClassificationNetwork>("classification");
    own.add_built_in<SegFormerNetwork>("segformer");
    own.add_built_in<SsdNetwork>("ssd");
    own.add_built_in<DetectNetNetwork>("detectnet");
    own.add_built_in<FasterRcnnNetwork>("faster_rcnn");
    own.add_built_in<MaskRcnnNetwork>("mask_rcnn");
    return own;
  }();
  return table;
}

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
