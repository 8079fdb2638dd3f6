#include <fovea/core/fused/bitmask_nms.h>
#include <fovea/core/fused/operands.h>
#include <fovea/core/kernels/bitmask_nms.h>

namespace fovea::fused {

namespace {

int64_t words_for(const at::Tensor& scores) {
  return kernels::divided_up<int64_t>(scores.size(1), kernels::boxes_a_word);
}

}  // namespace

bool suits_bitmask_nms(const at::Tensor& scores) {
  constexpr int64_t most_marks = int64_t{1} << 26;  // 512 MiB
  return words_for(scores) <= kernels::KeepUnmarked::most_words && scores.numel() * words_for(scores) <= most_marks;
}

void bitmask_nms(const at::Tensor& boxes, const at::Tensor& scores, const at::Tensor& groups, double max_iou,
                 const at::Tensor& kept) {
  const int64_t images = scores.size(0);
  const auto length = static_cast<int>(scores.size(1));
  const at::Tensor marks = at::empty({images, words_for(scores), length}, groups.options());
  KernelCall marking("nms_marks", boxes.device());
  const kernels::MarkOverlaps mark{.boxes = marking.reads<float>(packed(boxes)),
                                   .groups = marking.reads<int64_t>(groups.contiguous()),
                                   .marks = marking.writes<uint64_t>(marks),
                                   .length = length,
                                   .max_iou = static_cast<float>(max_iou)};
  marking.run_blocks(mark, images * mark.words() * mark.runs());
  KernelCall keeping("nms_choice", boxes.device());
  keeping.run_blocks(kernels::KeepUnmarked{.marks = keeping.reads<uint64_t>(marks),
                                           .scores = keeping.reads<float>(scores.to(at::kFloat).contiguous()),
                                           .kept = keeping.writes<int64_t>(kept),
                                           .length = length,
                                           .count = static_cast<int>(kept.size(1))},
                     images);
}

}  // namespace fovea::fused
