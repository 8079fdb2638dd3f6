#include <fovea/models/detectnet/decoder.h>
#include <fovea/models/detectnet/targets.h>

namespace fovea {

namespace {

class GridDecoder : public Decoder {
 public:
  explicit GridDecoder(std::vector<ClusteringOptions> classes) : classes_(std::move(classes)) {}

  std::vector<Result> decode(const NamedTensors& outputs, const std::vector<ImageInfo>& images) const override {
    const at::Tensor coverage = tensor_named(outputs, coverage_output).to(at::kDouble).flatten(2);
    const at::Tensor boxes =
        decode_grid(tensor_named(outputs, box_output).to(at::kDouble).unflatten(1, {-1, 4})).flatten(3);
    std::vector<Result> results;
    for (const ImageInfo& image : images) {
      const int64_t index = std::ssize(results);
      Detections found;
      for (int64_t label = 0; label < std::ssize(classes_); ++label) {
        const auto scores = coverage.accessor<double, 3>()[index][label];
        const auto edges = boxes.accessor<double, 4>()[index][label];
        std::vector<Detection> cells;
        for (int64_t cell = 0; cell < scores.size(0); ++cell) {
          if (scores[cell] > classes_[label].coverage_threshold)
            cells.push_back({.box = {.left = edges[0][cell],
                                     .top = edges[1][cell],
                                     .right = edges[2][cell],
                                     .bottom = edges[3][cell]},
                             .score = scores[cell],
                             .label = label});
        }
        for (Detection& detection : cluster(cells, classes_[label])) {
          detection.box = image.to_original(detection.box);
          if (!detection.box.is_empty()) found.items.push_back(detection);
        }
      }
      std::ranges::stable_sort(found.items, std::greater{}, &Detection::score);
      results.emplace_back(std::move(found));
    }
    return results;
  }

 private:
  std::vector<ClusteringOptions> classes_;
};

}  // namespace

std::unique_ptr<Decoder> make_grid_decoder(std::vector<ClusteringOptions> classes) {
  return std::make_unique<GridDecoder>(std::move(classes));
}

}  // namespace fovea
