#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/io/onnx/comparison.h>

namespace fovea::onnx {

namespace {

[[noreturn]] void fail_output(int64_t batch, const std::string& name, const std::string& problem) {
  throw RunError(
      fmt::format("the export is wrong and was not written: at batch {}, its output '{}' {}", batch, name, problem),
      "predict must be a function of its tensors alone: no randomness, and no reading of their memory");
}

double compare_output(const NamedTensor& expected, const at::Tensor& actual, int64_t batch) {
  if (actual.numel() == 0) return 0;
  if (!actual.is_floating_point()) {
    // Rounding flips an index where two scores all but tie.
    constexpr double max_share = 1e-3;
    const auto share = actual.ne(expected.tensor).to(at::kDouble).mean().item<double>();
    if (share > max_share)
      fail_output(batch, expected.name, fmt::format("differs in {:.2f}% of its values", 100 * share));
    return 0;
  }
  const auto largest = [](const at::Tensor& values) { return values.abs().nan_to_num(0, 0, 0).max().item<double>(); };
  const double difference = largest(actual - expected.tensor);
  if (!at::allclose(actual, expected.tensor, /*rtol=*/1e-3, /*atol=*/1e-4 * largest(expected.tensor))) {
    fail_output(batch, expected.name, fmt::format("differs by up to {:.3g}", difference));
  }
  return difference;
}

/// Leaves in both only the detections that have a twin in the other, in the same order.
void keep_twins(NamedTensors& expected, NamedTensors& actual, int64_t batch) {
  constexpr double max_pixels = 0.05;
  constexpr double max_lone_share = 0.05;
  const int64_t rows = tensor_named(expected, "scores").size(1);
  std::array<std::vector<int64_t>, 2> twins;
  int64_t in_batch = 0;
  for (int64_t image = 0; image < batch; ++image) {
    const auto keys = [&](const NamedTensors& outputs) {
      const at::Tensor all =
          at::cat({tensor_named(outputs, "boxes")[image], tensor_named(outputs, "classes")[image].unsqueeze(1)}, 1);
      return all.slice(0, 0, tensor_named(outputs, "count")[image].item<int64_t>());
    };
    const at::Tensor wanted = keys(expected);
    const at::Tensor given = keys(actual);
    int64_t found = 0;
    for (int64_t row = 0; row < wanted.size(0) && given.size(0) > 0; ++row) {
      const auto [distance, nearest] = (given - wanted[row]).abs().amax(1).min(0);
      if (!(distance.item<double>() <= max_pixels)) continue;
      twins[0].push_back(image * rows + row);
      twins[1].push_back(image * rows + nearest.item<int64_t>());
      ++found;
    }
    const int64_t most = std::max(wanted.size(0), given.size(0));
    in_batch += most;
    if (static_cast<double>(most - found) > 1 + max_lone_share * static_cast<double>(most)) {
      fail_output(batch, "boxes",
                  fmt::format("has {} detections for the model's {}, and only {} are the same", given.size(0),
                              wanted.size(0), found));
    }
  }
  // A score at the threshold may tip one detection of an image either way, but that excuse must not cover most.
  if (const int64_t same = std::ssize(twins[0]); 2 * same < in_batch)
    fail_output(batch, "boxes", fmt::format("has the same detection as the model in only {} of {}", same, in_batch));
  for (NamedTensors* outputs : {&expected, &actual}) {
    std::erase_if(*outputs,
                  [&](const NamedTensor& output) { return output.tensor.dim() < 2 || output.tensor.size(1) != rows; });
    const at::Tensor kept = at::tensor(twins[outputs == &actual ? 1 : 0], at::kLong);
    for (NamedTensor& output : *outputs) output.tensor = output.tensor.flatten(0, 1).index_select(0, kept);
  }
}

}  // namespace

bool are_detections(const NamedTensors& outputs) {
  return std::ranges::all_of(std::array{"boxes", "scores", "classes", "count"}, [&](const char* name) {
    return std::ranges::count(outputs, name, &NamedTensor::name) > 0;
  });
}

double compare_outputs(NamedTensors expected, NamedTensors actual, int64_t batch) {
  for (const auto& [name, tensor] : expected) {
    const at::IntArrayRef sizes = tensor_named(actual, name).sizes();
    if (sizes != tensor.sizes())
      fail_output(batch, name, fmt::format("is {}, not {}", shape_text(sizes), shape_text(tensor.sizes())));
    if (tensor.isnan().any().item<bool>()) fail_output(batch, name, "is NaN in the model itself");
  }
  if (are_detections(expected)) keep_twins(expected, actual, batch);
  double largest = 0;
  for (const NamedTensor& output : expected)
    largest = std::max(largest, compare_output(output, tensor_named(actual, output.name), batch));
  return largest;
}

}  // namespace fovea::onnx
