#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <fovea/core/distributed/communicator.h>
#include <fovea/core/torch/autograd_hooks.h>

namespace fovea {

/// Averages gradients in buckets, each sent as soon as the backward pass has filled it.
///
/// c10d's Reducer does the same, but either reorders its buckets after the first step, which changes the order of the
/// sums and breaks exact resume, or keeps a list for that purpose that grows with every step.
class BucketReducer : public GradientReducer {
 public:
  /// Waits for a sum that is under way. On a GPU it is the stream that waits.
  using Wait = std::function<void()>;
  /// Starts to sum a tensor over the ranks, in place.
  using StartSum = std::function<Wait(const at::Tensor&)>;

  /// `parameters` are in the order of the forward pass.
  BucketReducer(const std::vector<at::Tensor>& parameters, int ranks, StartSum start_sum,
                size_t bucket_bytes = 25 << 20);
  BucketReducer(const BucketReducer&) = delete;
  BucketReducer& operator=(const BucketReducer&) = delete;

  void backward(const at::Tensor& loss) override;

 private:
  struct Member {
    at::Tensor parameter;
    size_t bucket = 0;
    at::Tensor view;  ///< its part of the bucket, with its strides
    bool filled = false;
    std::unique_ptr<libtorch::GradientHook> hook;
  };
  struct Bucket {
    at::Tensor values;
    size_t unfilled = 0;
  };

  void fill(Member& member);

  int ranks_;
  StartSum start_sum_;
  std::vector<Member> members_;
  std::vector<Bucket> buckets_;
  std::vector<Wait> under_way_;
  bool reducing_ = false;
};

}  // namespace fovea
