#include <c10/util/ScopeExit.h>

#include <fovea/core/distributed/bucket_reducer.h>
#include <fovea/core/torch/scalars.h>

namespace fovea {
namespace {

/// Offsets are multiples of this many elements, so that the fused optimisers find their gradients aligned.
constexpr int64_t bucket_alignment = 16;

int64_t aligned_size(const at::Tensor& tensor) {
  return (tensor.numel() + bucket_alignment - 1) / bucket_alignment * bucket_alignment;
}

}  // namespace

BucketReducer::BucketReducer(const std::vector<at::Tensor>& parameters, int ranks, StartSum start_sum,
                             size_t bucket_bytes)
    : ranks_(ranks), start_sum_(std::move(start_sum)) {
  // Gradients arrive roughly in reverse.
  for (auto first = parameters.rbegin(); first != parameters.rend();) {
    auto last = first;
    int64_t elements = 0;
    while (last != parameters.rend() && last->dtype() == first->dtype() &&
           (last == first || static_cast<size_t>(elements * first->element_size()) < bucket_bytes)) {
      elements += aligned_size(*last++);
    }
    const at::Tensor values = at::zeros({elements}, first->options());
    for (int64_t offset = 0; first != last; offset += aligned_size(*first++)) {
      members_.push_back({.parameter = *first,
                          .bucket = buckets_.size(),
                          .view = values.as_strided(first->sizes(), first->strides(), offset)});
    }
    buckets_.push_back({values});
  }
  for (Member& member : members_) {
    member.hook = std::make_unique<libtorch::GradientHook>(member.parameter, [this, &member] {
      if (reducing_) fill(member);
    });
  }
}

void BucketReducer::fill(Member& member) {
  const at::NoGradGuard no_grad;
  if (member.parameter.grad().defined()) {
    at::div_out(member.view, member.parameter.grad(), libtorch::as_operand(ranks_));
  } else {
    member.view.zero_();
  }
  member.parameter.mutable_grad() = member.view;
  member.filled = true;
  --buckets_[member.bucket].unfilled;
  // In their own order, not as they fill: every rank must start the same sums in the same order.
  while (under_way_.size() < buckets_.size() && buckets_[under_way_.size()].unfilled == 0) {
    under_way_.push_back(start_sum_(buckets_[under_way_.size()].values));
  }
}

void BucketReducer::backward(const at::Tensor& loss) {
  under_way_.clear();
  for (Bucket& bucket : buckets_) bucket.unfilled = 0;
  for (Member& member : members_) {
    member.filled = false;
    ++buckets_[member.bucket].unfilled;
  }
  reducing_ = true;
  const auto stop_reducing = c10::make_scope_exit([this] { reducing_ = false; });
  loss.backward();
  for (Member& member : members_) {
    if (!member.filled) fill(member);  // this rank's loss did not use it
  }
  for (const Wait& wait : under_way_) wait();
}

}  // namespace fovea
