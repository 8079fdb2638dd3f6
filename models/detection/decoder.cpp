#include <fovea/core/device/torch_threads.h>
#include <fovea/core/ops/resize.h>
#include <fovea/models/detection/decoder.h>

namespace fovea {

RunMask paste_mask(const at::Tensor& probabilities, const Box& box, double threshold, int height, int width) {
  // A rim of zeros lets the mask fade out at its edge, and the box grows to hold it.
  const auto size = static_cast<double>(probabilities.size(0));
  const auto pixels_between = [&](double near, double far) {
    const double half = (far - near) / 2 * (size + 2) / size;
    const auto first = static_cast<int>((near + far) / 2 - half);
    return std::pair(first, std::max(static_cast<int>((near + far) / 2 + half) - first + 1, 1));
  };
  MaskPatch patch;
  std::tie(patch.left, patch.width) = pixels_between(box.left, box.right);
  std::tie(patch.top, patch.height) = pixels_between(box.top, box.bottom);
  const at::Tensor rimmed = at::constant_pad_nd(probabilities, {1, 1, 1, 1}).unsqueeze(0).unsqueeze(0);
  const at::Tensor pixels = (resize_bilinear(rimmed, patch.height, patch.width) > threshold).to(at::kByte).contiguous();
  patch.pixels.assign(pixels.data_ptr<uint8_t>(), pixels.data_ptr<uint8_t>() + pixels.numel());
  return RunMask::from_patch(patch, height, width);
}

std::vector<Result> DetectionDecoder::decode(const NamedTensors& outputs, const std::vector<ImageInfo>& images) const {
  const auto in_double = [&](const char* name) { return tensor_named(outputs, name).to(at::kDouble); };
  const std::array tensors{in_double("boxes"), in_double("scores"), in_double("classes"), in_double("count"),
                           in_double("capped")};
  const auto masks = std::ranges::find(outputs, "masks", &NamedTensor::name);
  std::vector<Result> results;
  for (const ImageInfo& image : images) {
    const int64_t index = std::ssize(results);
    Detections found{.capped = tensors[4].accessor<double, 1>()[index] != 0};
    std::vector<std::pair<int64_t, Box>>
        uncut;  // each item's row and whole box, of which the padding may have had a part
    for (int64_t row = 0; row < static_cast<int64_t>(tensors[3].accessor<double, 1>()[index]); ++row) {
      const auto edges = tensors[0].accessor<double, 3>()[index][row];
      const Box box{.left = edges[0], .top = edges[1], .right = edges[2], .bottom = edges[3]};
      Detection detection{.box = image.to_original(box),
                          .score = tensors[1].accessor<double, 2>()[index][row],
                          .label = static_cast<int64_t>(tensors[2].accessor<double, 2>()[index][row])};
      if (detection.box.is_empty()) continue;  // it lies in the padding
      found.items.push_back(std::move(detection));
      uncut.emplace_back(row, image.to_original_uncut(box));
    }
    constexpr int64_t pixels_at_once = int64_t{1} << 27;  // a box can be as large as its image
    const int64_t workers = std::clamp<int64_t>(pixels_at_once / image.height / image.width, 1, 256);
    const auto paste = [&](int64_t begin, int64_t end) {
      for (int64_t item = begin * std::ssize(uncut) / workers; item < end * std::ssize(uncut) / workers; ++item) {
        const auto& [row, box] = uncut[item];
        found.items[item].mask = paste_mask(masks->tensor[index][row], box, mask_threshold_, image.height, image.width);
      }
    };
    if (masks != outputs.end()) on_torch_threads(workers, paste);
    results.emplace_back(std::move(found));
  }
  return results;
}

}  // namespace fovea
