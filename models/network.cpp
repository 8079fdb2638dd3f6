#include <ATen/CPUGeneratorImpl.h>

#include <fovea/core/base/log.h>
#include <fovea/core/device/seed.h>
#include <fovea/models/network.h>
#include <fovea/models/suggestions.h>

namespace fovea {

void Network::suggest_spec(const DataSummary&, SpecDraft& draft) const {
  const bool is_deep = draft.goal.is_accurate() && draft.goal.has_gpu;
  if (is_deep) {
    suggest_backbone("resnet50", "timm/resnet50.a1_in1k", "a GPU has the time for it", draft);
  } else {
    suggest_backbone("resnet18", "timm/resnet18.a1_in1k", "resnet50, with its own weights, is stronger and slower",
                     draft);
  }
}

void Network::weigh_classes(const std::map<std::string, double>&) {
  throw InputError(
      fmt::format("dataset.class_weight_power is set, but model.type '{}' has no class weights", options.type),
      "use dataset.sampling instead");
}

Batch Network::example_images(int64_t size, Random& random) const {
  const auto [height, width] = options.input_size;
  const at::Generator generator = at::make_generator<at::CPUGeneratorImpl>(random.bits());
  const int64_t channels = options.input_format().channels();
  const at::Tensor noise =
      at::randint(256, {size, height, width, channels}, generator, at::kByte).permute({0, 3, 1, 2});
  return {.images = options.bands.empty() ? noise : noise.to(at::kFloat),
          .info = std::vector<ImageInfo>(size, {.height = height, .width = width})};
}

std::shared_ptr<Model> make_initial_model(Network& network, const ClassTable& classes, int64_t seed,
                                          const Pretrained* pretrained) {
  seed_device(at::kCPU, Random(Stream::weights, {seed}));
  std::shared_ptr<Model> model = network.make_model(classes);
  if (pretrained == nullptr) return model;

  const TransferReport report = transfer_weights(*pretrained, *model, classes);
  // The same tensors mean another function under another eps, and timm's MobileNetV3 differs from torchvision's in it.
  const auto eps = report.library == "timm" ? std::optional(1e-5) : pretrained->batch_norm_eps;
  if (eps && !network.options.batch_norm_eps) {
    network.options.batch_norm_eps = eps;
    return make_initial_model(network, classes, seed, pretrained);
  }
  log::info("{}: {}", pretrained->origin, report.describe());
  network.check_pretrained(report);
  return model;
}

}  // namespace fovea
