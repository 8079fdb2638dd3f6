// Runs one piece of Fovea on tensors that the parity tests supply: fovea-probe REQUEST.json IN OUT, with safetensors in
// and out.
#include <iostream>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/json.h>
#include <fovea/core/distributed/process_group.h>
#include <fovea/core/metrics/multi_label.h>
#include <fovea/core/train/train_step.h>
#include <fovea/core/weights/safetensors.h>
#include <fovea/data/transforms/colour.h>
#include <fovea/models/classification/classifier.h>
#include <fovea/models/networks.h>
#include <fovea/models/segformer/segformer.h>
#include <fovea/tests/parity/probe.h>
#include <fovea/tools/run/datasets.h>

namespace fovea {
std::shared_ptr<Model> model_of(const Tree& request) {
  std::vector<std::string> names;
  while (std::ssize(names) < request.at("classes").integer()) names.push_back(std::to_string(names.size()));
  const auto network = read_network(request.at("model"));
  const Tree* weights = request.find("weights");
  const auto pretrained =
      weights != nullptr ? std::optional(read_pretrained(weights->text(), "weights")) : std::nullopt;
  return make_initial_model(*network, ClassTable(names), 0, pretrained ? &*pretrained : nullptr);
}

namespace {

Batch batch_of(const at::Tensor& images, const at::Tensor& labels) {
  return {images, labels.dim() == 1 ? Targets(ClassTargets{labels}) : Targets(PixelTargets{labels.to(at::kShort)})};
}

at::Tensor logits_of(Model& model, const at::Tensor& images) {
  if (auto* segformer = dynamic_cast<SegFormer*>(&model)) return segformer->logits(images);
  return dynamic_cast<Classifier&>(model).logits(images);
}

/// Logits and loss in FP32, then the gradients in double.
TensorMap network(const Tree& request, const TensorMap& input) {
  const auto model = model_of(request);
  place_weights(*model, at::kCPU, at::MemoryFormat::ChannelsLast);
  const Batch batch = batch_of(input.at("images"), input.at("labels"));
  TensorMap output;
  for (const auto& [name, tensor] : weights_of(*model)) output["weight/" + name] = tensor.detach().clone();
  {
    const EvaluationScope evaluating(*model);
    output["logits"] = logits_of(*model, batch.images);
  }
  output["loss"] = model->losses(batch).at(0).tensor;
  model->to(at::kDouble);
  model->losses(batch).at(0).tensor.backward();
  for (const auto& [name, tensor] : trainable_parameters(*model)) output["gradient/" + name] = tensor.grad();
  return output;
}

/// The weights after training in double on images [steps, batch, ...]. Under a launcher, ranks share each batch.
TensorMap steps(const Tree& request, const TensorMap& input) {
  const auto member = find_membership(environment_variable);
  const auto ranks = member ? join_ranks(*member, {}) : std::make_unique<Communicator>();
  const auto model = model_of(request);
  model->to(at::kDouble);
  const auto options = read_options<TrainOptions>(request.at("train"), "train");
  TrainStep step(*model, options, at::kCPU, *ranks, 0);
  const int64_t total = input.at("images").size(0) / options.accumulate;
  int64_t taken = 0;
  const auto next_batch = [&] {
    const auto own = [&](const char* name) { return input.at(name)[taken].chunk(ranks->size())[ranks->rank()]; };
    Batch batch = batch_of(own("images"), own("labels"));
    ++taken;
    return batch;
  };
  for (int64_t index = 0; index < total; ++index)
    step.run(next_batch, index, rate_factor(options.schedule, index, total));
  ranks->leave();
  return ranks->is_first() ? weights_of(*model) : TensorMap{};
}

/// Its gradient is its images, so a test plants an overflow by passing large ones.
class PlantedGradient : public Model {
 public:
  at::Tensor weight = register_parameter("weight", at::ones({3, 2, 2}));
  NamedTensors losses(const Batch& batch) override { return {{"planted", (weight * batch.images).sum()}}; }
  NamedTensors predict(const at::Tensor&) override { return {}; }
};

/// The scale and the weights after each step.
TensorMap scaler(const Tree& request, const TensorMap& input) {
  PlantedGradient model;
  Communicator alone;
  TrainStep step(model, read_options<TrainOptions>(request.at("train"), "train"), at::kCPU, alone, 0);
  std::vector<double> scales;
  std::vector<at::Tensor> weights;
  for (const at::Tensor& images : input.at("images").unbind()) {
    step.run([&] { return Batch{images}; }, 0, 1);
    scales.push_back(step.loss_scale().value());
    weights.push_back(model.weight.detach().clone());
  }
  return {{"scales", at::tensor(scales, at::kDouble)}, {"weights", at::stack(weights)}};
}

TensorMap schedule(const Tree& request, const TensorMap&) {
  const auto options = read_options<ScheduleOptions>(request.at("schedule"), "schedule");
  const int64_t total = request.at("steps").integer();
  std::vector<double> factors;
  while (std::ssize(factors) < total) factors.push_back(rate_factor(options, std::ssize(factors), total));
  return {{"factors", at::tensor(factors, at::kDouble)}};
}

at::Tensor tensor_of(const cv::Mat& rgb) {
  return at::from_blob(rgb.clone().data, {rgb.rows, rgb.cols, 3}, at::kByte).clone();
}

TensorMap decode(const Tree& request, const TensorMap&) {
  TensorMap images;
  for (const Tree& path : request.at("paths").items())
    images[path.text()] = tensor_of(Image::open(path.text()).pixels());
  return images;
}

TensorMap colour(const Tree& request, const TensorMap& input) {
  const std::map<std::string, std::function<void(cv::Mat&, double)>> operations{
      {"adjust_brightness", adjust_brightness},
      {"adjust_contrast", adjust_contrast},
      {"adjust_saturation", adjust_saturation},
      {"adjust_sharpness", adjust_sharpness},
      {"adjust_hue", shift_hue},
      {"solarize", solarize},
      {"posterize", [](cv::Mat& rgb, double bits) { posterize(rgb, static_cast<int>(bits)); }},
      {"autocontrast", [](cv::Mat& rgb, double) { autocontrast(rgb); }},
      {"equalize", [](cv::Mat& rgb, double) { equalize(rgb); }}};
  const at::Tensor& image = input.at("image");
  cv::Mat rgb(static_cast<int>(image.size(0)), static_cast<int>(image.size(1)), CV_8UC3, image.data_ptr());
  operations.at(request.at("operation").text())(rgb, request.at("amount").number());
  return {{"image", tensor_of(rgb)}};
}

TensorMap weights(const Tree& request, const TensorMap&) { return read_weight_file(request.at("path").text()).tensors; }

TensorMap initial_weights(const Tree& request, const TensorMap&) { return weights_of(*model_of(request)); }

TensorMap parameters(const Tree& request, const TensorMap&) {
  int64_t count = 0;
  for (const at::Tensor& parameter : model_of(request)->parameters()) count += parameter.numel();
  return {{"count", at::full({}, count, at::kLong)}};
}

/// The training masks of the request's "spec", by their images' stems.
TensorMap masks(const Tree& request, const TensorMap&) {
  const TrainingData data = open_training_data(spec_from_tree(request.at("spec")));
  TensorMap found;
  for (size_t index = 0; index < data.train->size(); ++index) {
    const Sample sample = data.train->get(index);
    found[sample.info.path.stem()] =
        at::from_blob(sample.mask.data, {sample.mask.rows, sample.mask.cols}, at::kShort).clone();
  }
  return found;
}

TensorMap multi_label(const Tree&, const TensorMap& input) {
  std::vector<Result> results;
  for (const at::Tensor& row : input.at("scores").unbind())
    results.emplace_back(ClassScores{{row.data_ptr<float>(), row.data_ptr<float>() + 4}, std::vector(4, 0.5F)});
  MultiLabelEvaluator evaluator(ClassTable({"a", "b", "c", "d"}));
  evaluator.add(results, {.targets = ClassTargets{.presence = input.at("presence")}});
  TensorMap scores;
  for (const auto& [name, value] : evaluator.report().values) scores[name] = at::full({}, value, at::kDouble);
  return scores;
}

TensorMap filters(const Tree& request, const TensorMap& input) {
  return {{"filters", experimental::filters_for_channels(input.at("filters"), request.at("bands").integer())}};
}

void run_probe(const std::vector<std::string>& words) {
  Probes probes{{"network", network},
                {"steps", steps},
                {"scaler", scaler},
                {"schedule", schedule},
                {"decode", decode},
                {"colour", colour},
                {"weights", weights},
                {"parameters", parameters},
                {"initial_weights", initial_weights},
                {"masks", masks},
                {"multi_label", multi_label},
                {"filters", filters}};
  probes.merge(detection_probes());
  const Tree request = parse_json(read_file(words.at(1)), words.at(1));
  const TensorMap output = probes.at(request.at("probe").text())(request, read_weight_file(words.at(2)).tensors);
  if (output.empty()) return;
  AtomicFile file(words.at(3));
  write_safetensors({output}, file);
  file.commit();
}

}  // namespace
}  // namespace fovea

int main(int argc, char** argv) {
  try {
    fovea::run_probe({argv, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << fovea::describe(error) << '\n';
    return 1;
  }
}
