// A new network for a new task, with its own labels, targets, options and metric. Once they are registered, this
// program is all of Fovea for them too: AMP, several GPUs, checkpoints, pruning and export. keypoints.yaml is its spec.
#include <iostream>

#include <opencv2/imgproc.hpp>

#include <fovea/fovea.h>

namespace {

using namespace fovea;  // NOLINT(google-build-using-namespace)

// A sample's truth and an image's Result are both a tensor [points, 2] of x and y, in the image's own pixels.
struct PointTargets {
  at::Tensor shares;  ///< [batch, points, 2], of the image's width and height
  auto tensors() { return std::tie(shares); }
};

at::Tensor sides_of(const ImageInfo& image) { return at::tensor({image.width, image.height}); }

/// A line with the points' names, and then one for each image: its name, and each point's x and y.
struct PointsFormat : Format {
  std::vector<std::string> tasks() const override { return {"keypoints"}; }

  Records read(const std::vector<Source>& sources, const DatasetOptions&, const std::optional<ClassTable>&,
               Problems&) const override {
    Records records;
    for (const Source& source : sources) {
      const std::vector<std::string> lines = lines_of(read_file(source.labels.value_or("points.txt")));
      records.classes = ClassTable(split(lines.at(0), ' '));
      for (const std::string& line : std::span(lines).subspan(1)) {
        const std::vector<std::string> words = split(line, ' ');
        std::vector<double> numbers;
        for (size_t index = 1; index < words.size(); ++index)
          numbers.push_back(parse_number(words[index]).value_or(NAN));
        const at::Tensor points = at::tensor(numbers, at::kFloat);
        if (points.numel() != 2 * records.classes.size() || points.isnan().any().item<bool>())
          throw InputError(source.key + ": '" + line + "' lacks a point's x or y");
        records.items.push_back({.image = source.images / words[0], .extra = points.view({-1, 2})});
      }
    }
    return records;
  }
};

struct PointsTask : Task {
  void declare(Fields&) override {}
  std::string default_format() const override { return "points"; }
  Pipeline training_pipeline(const InputFormat& input) const override { return evaluation_pipeline(input); }

  Pipeline evaluation_pipeline(const InputFormat& input) const override {
    const auto collate = [](std::vector<Sample> samples, Random&) {
      std::vector<at::Tensor> shares;
      for (const Sample& sample : samples) {
        if (sample.extra.has_value()) shares.push_back(std::any_cast<at::Tensor>(sample.extra) / sides_of(sample.info));
      }
      Batch batch = stack_images(samples);
      if (!shares.empty()) batch.targets = PointTargets{at::stack(shares)};
      return batch;
    };
    return {resize_to_input(input), collate};
  }

  static cv::Point2d point(const Result& result, int64_t index) {
    const at::Tensor own = std::any_cast<at::Tensor>(result)[index];
    return {own[0].item<double>(), own[1].item<double>()};
  }
  Tree describe(const Result& result, const ClassTable& names) const override {
    Tree entry;
    for (int64_t index = 0; index < names.size(); ++index)
      entry.add(names.name(index), Tree::list({point(result, index).x, point(result, index).y}));
    return entry;
  }
  std::string summarize(const Result&, const ClassTable& names) const override {
    return counted(names.size(), "point");
  }
  void draw(const Result& result, const ClassTable& names, cv::Mat& rgb) const override {
    for (int64_t index = 0; index < names.size(); ++index)
      cv::circle(rgb, point(result, index), 4, {255, index % 2 == 0 ? 0.0 : 200.0, 0}, cv::FILLED);
  }
};

struct PointsModel : Model {
  std::shared_ptr<Layer> normalize, hidden, output;
  std::shared_ptr<Backbone> backbone;

  PointsModel(const ModelOptions& options, int64_t width, int64_t points)
      : normalize(register_module("normalize", options.make_normalize())),
        backbone(register_module("backbone", make_backbone(options))) {
    const int64_t features = backbone->feature_shapes().back().channels * 2 * 2;
    hidden = register_module("hidden", std::make_shared<Linear>(features, width, 0.01));
    output = register_module("output", std::make_shared<Linear>(width, 2 * points, 0.01));
  }

  NamedTensors predict(const at::Tensor& images) override {
    const at::Tensor map = at::adaptive_avg_pool2d(backbone->forward(normalize->forward(images)).back(), {2, 2});
    const at::Tensor logits = output->forward(hidden->forward(map.flatten(1)).relu());
    return {{"points", at_least_float(logits).sigmoid().view({images.size(0), -1, 2})}};
  }
  NamedTensors losses(const Batch& batch) override {
    return {{"distance", at::l1_loss(predict(batch.images)[0].tensor, batch.targets.as<PointTargets>().shares)}};
  }
};

struct PointsDecoder : Decoder {
  std::vector<Result> decode(const NamedTensors& outputs, const std::vector<ImageInfo>& images) const override {
    std::vector<Result> results;
    for (const ImageInfo& image : images)
      results.emplace_back(outputs[0].tensor[std::ssize(results)] * sides_of(image));
    return results;
  }
};

struct PointsEvaluator : Evaluator {
  at::Tensor sums = at::zeros({2}, at::kDouble);  ///< of the images, and of their mean errors

  std::vector<MetricName> metric_names() const override { return {{"pixel_error", /*higher_is_better=*/false}}; }
  void add(const std::vector<Result>& results, const Batch& batch) override {
    for (int64_t index = 0; index < std::ssize(results); ++index) {
      const at::Tensor truth = batch.targets.as<PointTargets>().shares[index] * sides_of(batch.info[index]);
      sums += at::tensor({1.0, (std::any_cast<at::Tensor>(results[index]) - truth).norm(2, 1).mean().item<double>()});
    }
  }
  void merge(Communicator& ranks) override { ranks.sum(sums); }
  Metrics report() const override {
    return {sums[0].item<int64_t>(), {{"pixel_error", (sums[1] / sums[0]).item<double>()}}};
  }
};

struct PointsNetwork : Network {
  int64_t hidden = 256;

  void declare(Fields& fields) override {
    Network::declare(fields);
    fields.add("hidden", hidden, "The width of the head.", at_least(1));
    fields.require("resize", [this] { return options.resize == ResizeRule::stretch; }, "must be stretch");
  }
  std::string task() const override { return "keypoints"; }
  std::shared_ptr<Model> make_model(const ClassTable& names) const override {
    return std::make_shared<PointsModel>(options, hidden, names.size());
  }
  std::unique_ptr<Decoder> make_decoder(const ClassTable&) const override { return std::make_unique<PointsDecoder>(); }
  std::unique_ptr<Evaluator> make_evaluator(const ClassTable&) const override {
    return std::make_unique<PointsEvaluator>();
  }
  Batch example_batch(int64_t size, const ClassTable& names, Random& random) const override {
    Batch batch = example_images(size, random);
    batch.targets = PointTargets{at::full({size, names.size(), 2}, 0.5)};
    return batch;
  }
};

}  // namespace

int main(int argc, char** argv) try {
  fovea::formats().add<PointsFormat>("points");
  fovea::tasks().add<PointsTask>("keypoints");
  fovea::networks().add<PointsNetwork>("keypoints");
  return fovea::main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << fovea::describe(error) << '\n';
  return 1;
}
