#include <fmt/format.h>
#include <torch/csrc/autograd/autograd.h>

#include <fovea/core/fused/fused_kernel.h>
#include <fovea/core/fused/kernel_choice.h>
#include <fovea/core/model/device_predictor.h>
#include <fovea/core/ops/batch_norm.h>
#include <fovea/core/train/train_step.h>
#include <fovea/core/train/uploader.h>
#include <fovea/models/networks.h>
#include <fovea/tests/trace/works.h>
#include <fovea/tools/run/read_spec.h>

namespace fovea::test {

namespace {

/// Of a training step.
struct StepShape {
  std::string work;
  Overrides spec;
  int64_t classes = 0;
  /// Where there are objects, the batch is made of such photos by the spec's own pipeline.
  cv::Size photo;
  int objects = 0;
  std::string recipe;  ///< in configs/, which `spec` changes
};

Overrides joined(Overrides first, const Overrides& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Spec spec_of(const StepShape& shape, const Overrides& overrides) {
  const Overrides all = joined(joined({"train.precision=bf16"}, shape.spec), overrides);
  if (!shape.recipe.empty()) return read_spec(Path(FOVEA_SOURCE_DIR) / "configs" / shape.recipe, all);
  Tree tree = Tree::map();
  apply_overrides(all, tree);
  return spec_from_tree(tree);
}

/// As on a card where every kernel has passed its check.
fused::KernelChoice kernels_of(const Spec& spec) {
  if (!spec.train.fused_kernels) return {.fuses = false};
  KernelSet all;
  for (const auto& entry : fused::all_kernels()) all.insert(entry.first);
  return {.on_gpu = all};
}

ClassTable numbered_classes(int64_t count) {
  std::vector<std::string> names;
  for (int64_t index = 0; index < count; ++index) names.push_back(std::to_string(index));
  return ClassTable(names);
}

Batch batch_of(const StepShape& shape, const Spec& spec, const ClassTable& classes) {
  Random random(Stream::synthetic, {});
  if (shape.objects == 0) return spec.network->example_batch(spec.train.batch_size, classes, random);
  const Pipeline pipeline = spec.task->training_pipeline(spec.network->options.input_format());
  std::vector<Sample> samples;
  for (int64_t index = 0; index < spec.train.batch_size; ++index) {
    Sample sample{Image(cv::Mat::zeros(shape.photo, CV_8UC3))};
    sample.objects.resize(shape.objects, {{whole_image(shape.photo.width, shape.photo.height), 0}});
    samples.push_back(pipeline.transform(sample, random));
  }
  return pipeline.collate(samples, random);
}

/// A job of one process that sets the costs aside when the backward pass ends, so that the optimiser's stand apart.
class SplittingRanks : public Communicator {
 public:
  std::unique_ptr<GradientReducer> make_reducer(const torch::nn::Module&) override {
    return std::make_unique<Reducer>(until_optimizer);
  }

  CostByOperator until_optimizer;

 private:
  struct Reducer : GradientReducer {
    explicit Reducer(CostByOperator& kept) : costs(kept) {}

    void backward(const at::Tensor& loss) override {
      loss.backward();
      costs = take_costs();
    }

    CostByOperator& costs;
  };
};

WorkTrace trace_step(const StepShape& shape, const Overrides& overrides) {
  const Spec spec = spec_of(shape, overrides);
  const ClassTable classes = numbered_classes(shape.classes);
  const std::shared_ptr<Model> model = spec.network->make_model(classes);
  const Batch batch = pinned(batch_of(shape, spec, classes), shape_device());
  SplittingRanks ranks;
  TrainStep step(*model, spec.train, shape_device(), ranks, 0);
  const fused::KernelChoice kernels = kernels_of(spec);
  const ExecutionScope with_kernels(kernels.mode());
  WorkTrace traced{.input = shape_text(batch.images.sizes()),
                   .step = trace([&] { step.run([&] { return Batch(batch); }, 0, 1); })};
  traced.optimizer = std::exchange(traced.step.operators, ranks.until_optimizer);
  return traced;
}

struct EightRanks : Communicator {
  int size() const override { return 8; }
};

enum class NormKind { plain, synchronized, masked };

WorkTrace trace_norm(NormKind kind, const Overrides& overrides) {
  BatchNorm norm(256, Activation::relu);
  place_weights(norm, shape_device(), at::MemoryFormat::ChannelsLast);
  EightRanks ranks;
  if (kind == NormKind::synchronized) norm.synchronize(&ranks);
  const auto options = at::device(shape_device()).dtype(at::kBFloat16);
  const at::Tensor input = at::empty({64, 256, 56, 56}, options, at::MemoryFormat::ChannelsLast).requires_grad_();
  const at::Tensor gradient = at::empty_like(input);
  const at::Tensor valid = kind == NormKind::masked ? at::empty({64}, options.dtype(at::kBool)) : at::Tensor();
  const fused::KernelChoice kernels = kernels_of(spec_of({.spec = {"model.type=classification"}}, overrides));
  const ExecutionScope with_kernels(kernels.mode());
  const auto forward_and_backward = [&] {
    const AutocastScope mixed(shape_device().type(), Precision::bf16);
    torch::autograd::grad({norm.forward_valid(input, valid)}, {input, norm.weight, norm.bias}, {gradient});
  };
  return {.input = shape_text(input.sizes()), .step = trace(forward_and_backward)};
}

WorkTrace trace_validation(const StepShape& shape, const Overrides& overrides) {
  const Spec spec = spec_of(shape, overrides);
  const ClassTable classes = numbered_classes(shape.classes);
  const std::shared_ptr<Model> model = spec.network->make_model(classes);
  place_weights(*model, shape_device(), spec.train.memory_format());
  const Batch batch = batch_of(shape, spec, classes);
  DevicePredictor predictor(model);
  const fused::KernelChoice kernels = kernels_of(spec);
  const ExecutionScope with_kernels(kernels.mode());
  return {.input = shape_text(batch.images.sizes()),
          .step = trace([&] { spec.network->make_decoder(classes)->run(predictor, batch); })};
}

std::vector<StepShape> step_shapes() {
  const auto network = [](std::string_view type, std::string_view backbone, int batch) -> Overrides {
    return {fmt::format("model.type={}", type), fmt::format("model.backbone={}", backbone),
            fmt::format("train.batch_size={}", batch)};
  };
  const std::string coco = "mask_rcnn_coco_1x.yaml";
  std::vector<StepShape> shapes{
      {.work = "resnet50", .spec = network("classification", "resnet50", 256), .classes = 1000},
      {.work = "mobilenet_v3_large", .spec = network("classification", "mobilenet_v3_large", 256), .classes = 1000},
      {.work = "segformer_b0", .spec = network("segformer", "mit_b0", 16), .classes = 150},
      {.work = "segformer_b5", .spec = network("segformer", "mit_b5", 16), .classes = 150},
      {.work = "ssd", .spec = network("ssd", "resnet50", 64), .classes = 80, .photo = {640, 480}, .objects = 64},
      {.work = "mask_rcnn_2", .spec = {}, .classes = 80, .photo = {1067, 800}, .objects = 16, .recipe = coco},
      {.work = "mask_rcnn_16",
       .spec = {"train.batch_size=16"},
       .classes = 80,
       .photo = {1344, 800},
       .objects = 64,
       .recipe = coco}};
  const std::set<std::string> covered{"classification", "segformer", "ssd", "mask_rcnn"};
  for (const std::string& type : networks().names()) {
    if (!covered.contains(type)) shapes.push_back({.work = type, .spec = {"model.type=" + type}, .classes = 3});
  }
  return shapes;
}

}  // namespace

std::vector<Work> traced_works() {
  std::vector<Work> works;
  for (const StepShape& shape : step_shapes()) works.push_back({shape.work, std::bind_front(trace_step, shape)});
  works.push_back({"batch_norm", std::bind_front(trace_norm, NormKind::plain)});
  works.push_back({"batch_norm_synchronized", std::bind_front(trace_norm, NormKind::synchronized)});
  works.push_back({"batch_norm_masked", std::bind_front(trace_norm, NormKind::masked)});
  const StepShape one_image{.spec = {"model.type=segformer", "train.batch_size=1"}, .classes = 150};
  works.push_back({"segformer_b0_validation", std::bind_front(trace_validation, one_image)});
  return works;
}

}  // namespace fovea::test
