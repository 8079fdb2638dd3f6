#include <numeric>
#include <set>

#include <fovea/models/classification/classifier.h>
#include <fovea/models/networks.h>
#include <fovea/tools/deploy/layout.h>

namespace fovea {

namespace {

constexpr std::array caffe_means{123.68, 116.779, 103.939};
constexpr std::array imagenet_means{123.675, 116.28, 103.53};

Interface::Rewrite renamed_output(const std::string& name) {
  return [name](const NamedTensors& outputs) { return NamedTensors{{name, outputs.at(0).tensor}}; };
}

/// [batch, rows, 1]: `first_class` and up for detections, and 0 after them.
at::Tensor class_column(const NamedTensors& outputs, double first_class) {
  const at::Tensor classes = tensor_named(outputs, "classes").to(at::kFloat);
  const at::Tensor is_found =
      at::arange(classes.size(1), at::kFloat) < tensor_named(outputs, "count").to(at::kFloat).unsqueeze(1);
  return at::where(is_found, classes + first_class, 0).unsqueeze(2);
}

NamedTensors detection_outputs(const at::Tensor& boxes, const at::Tensor& scores, const at::Tensor& classes,
                               const at::Tensor& count) {
  return {{"boxes", boxes},
          {"scores", scores},
          {"classes", classes.clamp_min(0).to(at::kInt)},
          {"count", count.to(at::kInt)},
          {"capped", at::zeros_like(count, at::kInt)}};
}

/// Rows of image, class, score, left, top, right and bottom, with the edges from 0 to 1; then their count.
void use_nms_rows(const std::string& name, double first_class, const ModelOptions& options, Interface& interface) {
  const auto [height, width] = options.input_size;
  const at::Tensor sides = at::tensor({width, height, width, height}, at::kInt).to(at::kFloat);
  interface.to_file = [=](const NamedTensors& outputs) {
    const at::Tensor scores = tensor_named(outputs, "scores").unsqueeze(2);
    const at::Tensor images = at::arange(scores.size(0), at::kLong).to(at::kFloat).view({-1, 1, 1}).expand_as(scores);
    const at::Tensor rows =
        at::cat({images, class_column(outputs, first_class), scores, tensor_named(outputs, "boxes") / sides}, 2);
    return NamedTensors{{name, rows.unsqueeze(1)}, {name + "_1", tensor_named(outputs, "count").view({-1, 1, 1, 1})}};
  };
  interface.from_file = [=](const NamedTensors& outputs) {
    const at::Tensor rows = outputs.at(0).tensor.squeeze(1);
    return detection_outputs(rows.slice(2, 3) * sides, rows.select(2, 2), rows.select(2, 1) - first_class,
                             outputs.at(1).tensor.flatten());
  };
}

/// Rows of top, left, bottom, right, class and score, in pixels; then each row's mask logits, the same for every class.
void use_mask_rows(const ClassTable& table, Interface& interface) {
  // TAO numbers the classes by their COCO ids, gaps included. Ids that no such tensor could hold are passed over.
  std::vector<int64_t> ids = table.ids();
  if (std::ranges::min(ids) < 1 || std::ranges::max(ids) > 2 * table.size() + 100 ||
      std::set(ids.begin(), ids.end()).size() < ids.size())
    std::iota(ids.begin(), ids.end(), 1);
  const int64_t classes = std::ranges::max(ids);
  interface.labels.assign(1 + classes, "N/A");
  interface.labels[0] = "BG";
  for (int64_t index = 0; index < table.size(); ++index) interface.labels[ids[index]] = table.name(index);
  ids.insert(ids.begin(), 0);
  const at::Tensor numbers = at::tensor(ids, at::kLong);
  const at::Tensor indices = at::zeros({1 + classes}, at::kLong).scatter(0, numbers, at::arange(numbers.size(0)));
  const auto looked_up = [](const at::Tensor& values, const at::Tensor& places) {
    return values.to(at::kFloat).index_select(0, places.flatten().to(at::kLong)).view({-1, places.size(1), 1});
  };
  const auto swap_x_and_y = [](const at::Tensor& rows) {
    return rows.index_select(2, at::tensor({1, 0, 3, 2}, at::kLong));
  };
  interface.to_file = [=](const NamedTensors& outputs) {
    const at::Tensor rows =
        at::cat({swap_x_and_y(tensor_named(outputs, "boxes")), looked_up(numbers, class_column(outputs, 1)),
                 tensor_named(outputs, "scores").unsqueeze(2)},
                2);
    const at::Tensor masks = tensor_named(outputs, "masks").clamp(1e-6, 1 - 1e-6);
    return NamedTensors{
        {"generate_detections", rows},
        {"mask_fcn_logits/BiasAdd", (masks / (1 - masks)).log().unsqueeze(2).expand({-1, -1, 1 + classes, -1, -1})}};
  };
  interface.from_file = [=](const NamedTensors& outputs) {
    const at::Tensor& rows = outputs.at(0).tensor;
    NamedTensors own =
        detection_outputs(swap_x_and_y(rows), rows.select(2, 5), looked_up(indices, rows.select(2, 4)).squeeze(2) - 1,
                          (rows.select(2, 4) > 0).sum(1));
    own.push_back({"masks", outputs.at(1).tensor.select(2, 1).sigmoid()});
    return own;
  };
}

void use_classifier(TaoClassifier style, Interface& interface) {
  const std::array<std::pair<InputConvention, const char*>, 5> styles{
      {{{.name = "input_1", .bgr = true, .offsets = caffe_means}, "predictions/Softmax"},
       {{.name = "input_1", .scale = 0.017507, .offsets = imagenet_means}, "predictions/Softmax"},
       {{.name = "input_1", .scale = 1 / 127.5, .offsets = {127.5, 127.5, 127.5}}, "predictions/Softmax"},
       {{.name = "input_1", .scale = 0.0173520735728, .offsets = imagenet_means}, "probs"},
       {{.name = "input", .scale = 0.0173520735728, .offsets = imagenet_means}, "output"}}};
  const auto& [input, output] = styles.at(static_cast<size_t>(style));
  interface = {input, renamed_output(output), renamed_output("scores"), interface.labels};
}

void use_deepstream(const Network& network, const ClassTable& classes, Interface& interface) {
  const std::string& type = network.options.type;
  std::vector<std::string>& labels = interface.labels;
  if (type == "detectnet") {
    interface.input = {.name = "input_1", .scale = 1.0 / 255};
  } else if (type == "ssd") {
    interface.input = {.name = "Input", .bgr = true, .offsets = caffe_means};
    use_nms_rows("NMS", 1, network.options, interface);
    labels.insert(labels.begin(), "background");
  } else if (type == "mask_rcnn") {
    interface.input = {.name = "Input", .scale = 0.017507, .offsets = imagenet_means};
    use_mask_rows(classes, interface);
  } else if (type == "faster_rcnn") {
    interface.input = {.name = "input_image", .bgr = true, .offsets = caffe_means};
    use_nms_rows("nms_out", 0, network.options, interface);
    labels.emplace_back("background");
  } else if (network.task() == "classification") {
    const auto* own = dynamic_cast<const ClassificationNetwork*>(&network);
    use_classifier(own != nullptr ? own->classifier.deepstream_style : TaoClassifier::caffe, interface);
  } else if (type == "segformer") {
    interface = {{.name = "input", .scale = 1 / 127.5, .offsets = {127.5, 127.5, 127.5}},
                 renamed_output("output"),
                 renamed_output("class_ids"),
                 labels};
  } else {
    throw InputError(fmt::format("DeepStream has no parser for model.type '{}'", type),
                     "export without --layout, and read the tensors in your own parser");
  }
  interface.input.pads_black = network.options.resize == ResizeRule::letterbox;
}

}  // namespace

Interface interface_of(Layout layout, const Network& network, const ClassTable& classes) {
  Interface interface{.labels = classes.names()};
  if (layout == Layout::deepstream) use_deepstream(network, classes, interface);
  interface.input.grey = network.options.grayscale;
  return interface;
}

std::vector<std::string> overrides_for_deepstream(Network& network) {
  const ModelOptions& options = network.options;
  const Tree written = write_network(network);
  const std::string output = written.find("output") != nullptr ? written.at("output").text() : "";
  std::vector<std::string> overrides;
  if (options.resize == ResizeRule::center_crop || options.resize == ResizeRule::tiles)
    overrides.emplace_back("model.resize=stretch");
  if (options.max_short_side) overrides.emplace_back("model.max_short_side=null");
  if (options.type == "segformer" && output != "class_ids") overrides.emplace_back("model.output=class_ids");
  if (options.type == "ssd" && output != "detections") overrides.emplace_back("model.output=detections");
  return overrides;
}

}  // namespace fovea
