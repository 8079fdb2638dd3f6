#include <fovea/core/base/text.h>
#include <fovea/models/detectnet/decoder.h>
#include <fovea/models/detectnet/detectnet.h>
#include <fovea/models/detectnet/targets.h>

namespace fovea::experimental {

DetectNetNetwork::DetectNetNetwork() {
  options.type = "detectnet";
  options.input_size = {384, 512};
}

void DetectNetNetwork::declare(Fields& fields) {
  DetectorNetwork::declare(fields);
  detectnet.declare(fields);
  fields.require(
      "input_size",
      [this] { return options.input_size[0] % detectnet_stride == 0 && options.input_size[1] % detectnet_stride == 0; },
      "must be multiples of 16 for DetectNet");
}

TrainOptions DetectNetNetwork::train_defaults() const {
  return {.batch_size = 4, .optimizer = {.groups = {{"head", 10}, {"*", 7}}}};
}

void DetectNetNetwork::suggest_spec(const DataSummary& data, SpecDraft& draft) const {
  DetectorNetwork::suggest_spec(data, draft);
  draft.erase("train.optimizer");  // its default groups already raise the rate
}

void DetectNetNetwork::weigh_classes(const std::map<std::string, double>& weights) {
  auto& classes = detectnet.loss.classes;
  for (const auto& [name, weight] : weights) {
    const auto given =
        std::ranges::find(classes, lowercase(name), [](const auto& own) { return lowercase(own.first); });
    Tree& own = given == classes.end() ? classes[name] : given->second;
    if (own.find("class_weight") == nullptr) own.set("class_weight", weight);
  }
}

std::shared_ptr<Model> DetectNetNetwork::make_model(const ClassTable& classes) const {
  make_decoder(classes);  // a misspelt class is an error now, and not at the first validation
  return std::make_shared<DetectNet>(options, detectnet, classes);
}

std::unique_ptr<Decoder> DetectNetNetwork::make_decoder(const ClassTable& classes) const {
  return make_grid_decoder(detectnet.clustering.resolved(classes, "model.clustering"));
}

}  // namespace fovea::experimental
