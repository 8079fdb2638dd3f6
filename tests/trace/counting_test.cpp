#include <torch/csrc/autograd/autograd.h>

#include <fovea/core/base/execution_mode.h>
#include <fovea/core/device/precision.h>
#include <fovea/core/model/model.h>
#include <fovea/core/ops/batch_norm.h>
#include <fovea/core/train/uploader.h>
#include <fovea/tests/support/support.h>
#include <fovea/tests/trace/works.h>

namespace fovea::test {

namespace {

at::Tensor shaped(at::IntArrayRef sizes, at::ScalarType type = at::kFloat) {
  const auto layout = sizes.size() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
  return at::empty(sizes, at::device(shape_device()).dtype(type), layout);
}

std::tuple<int64_t, double, double> counts(int64_t kernels, double bytes, double flops = 0) {
  return {kernels, bytes, flops};
}

std::tuple<int64_t, double, double> counts_of(const std::function<void()>& work) {
  const Cost total = total_of(trace(work).operators);
  return {total.kernels, total.bytes, total.flops};
}

TEST(Trace, CountsEachInputAndOutputOnce) {
  const at::Tensor matrix = shaped({10, 20});
  const at::Tensor row = shaped({20});
  EXPECT_EQ(counts_of([&] { matrix + matrix; }), counts(1, 3 * 800));
  EXPECT_EQ(counts_of([&] { matrix* row.expand({10, 20}); }), counts(1, 800 + 80 + 800));
  EXPECT_EQ(counts_of([&] { matrix.relu_(); }), counts(1, 2 * 800));
  EXPECT_EQ(counts_of([&] { matrix.zero_(); }), counts(1, 800));
  EXPECT_EQ(counts_of([&] { matrix.to(at::kBFloat16); }), counts(1, 800 + 400));
  EXPECT_EQ(counts_of([&] { matrix.sum(0); }), counts(1, 800 + 80));
  EXPECT_EQ(counts_of([&] { matrix.t().narrow(0, 1, 5).unsqueeze(0); }), counts(0, 0));
  EXPECT_EQ(counts_of([&] { matrix.gather(1, shaped({10, 3}, at::kLong)); }), counts(1, 240 + 120 + 120));
}

TEST(Trace, CountsProductsInTheTypesOfCudasAutocast) {
  const at::Tensor input = shaped({2, 8, 10, 10}).requires_grad_();
  const at::Tensor weight = shaped({16, 8, 3, 3}).requires_grad_();
  constexpr double elements = 1600 + 1152 + 800;  // of the input, the weight and the output
  constexpr double flops = 2 * 800 * 72;
  const auto convolve = [&] { return at::conv2d(input, weight, {}, 2, 1); };
  EXPECT_EQ(counts_of(convolve), counts(1, 4 * elements, flops));
  EXPECT_EQ(counts_of([&] { torch::autograd::grad({convolve()}, {input, weight}, {shaped({2, 16, 5, 5})}); }),
            counts(3, 3 * 4 * elements, 3 * flops));
  EXPECT_EQ(counts_of([&] { shaped({3, 5}).mm(shaped({5, 7})); }), counts(1, 4 * (15 + 35 + 21), 2 * 3 * 5 * 7));
  const AutocastScope mixed(shape_device().type(), Precision::bf16);
  EXPECT_EQ(counts_of(convolve), counts(3, 6 * (1600 + 1152) + 2 * elements, flops));
  EXPECT_EQ(counts_of([&] { shaped({100}, at::kBFloat16).exp(); }), counts(2, 600 + 800)) << "CUDA widens it";
}

TEST(Trace, FindsThePeakTheWaitsAndTheBytesToTheHost) {
  const at::Tensor before = shaped({1000});
  const Trace traced = trace([&] {
    const at::Tensor kept = before + 1;
    (kept * 2).sum().item<float>();
    kept.narrow(0, 0, 10).cpu();
  });
  EXPECT_EQ(traced.peak_bytes, 4000 + 4000 + 4);
  EXPECT_EQ(traced.waits, 2);
  EXPECT_EQ(traced.bytes_to_host, 40);
}

TEST(Trace, CountsEveryPassOfAFusedKernelAndItsScratchMemory) {
  BatchNorm norm(8, Activation::relu);
  place_weights(norm, shape_device(), at::MemoryFormat::ChannelsLast);
  const at::Tensor input = shaped({2, 8, 10, 10}, at::kBFloat16).requires_grad_();
  const KernelSet kernels{"batch_norm"};
  const ExecutionScope fused({.fused_kernels = &kernels});
  constexpr double map = 3200;
  constexpr double row = 32;  // one FP32 for each channel
  // The sums and origins are written and read, then come the moments and the running ones, and the line is read.
  at::Tensor output;
  EXPECT_EQ(counts_of([&] { output = norm.forward(input); }), counts(3, 3 * map + (4 + 4 + 3 + 4 + 4) * row));
  // The line and the sums; the sums, the moments and the two gradients; the line, the counts and those gradients.
  EXPECT_EQ(counts_of([&] { torch::autograd::grad({output}, {input}, {at::empty_like(input)}); }),
            counts(3, 5 * map + (6 + 6 + 7) * row));
}

WorkTrace trace_of(const std::string& name, const Overrides& overrides = {}) {
  const std::vector<Work> works = traced_works();
  return std::ranges::find(works, name, &Work::name)->trace(overrides);
}

double gigabytes_of(const WorkTrace& traced) { return total_of(traced.step.operators).bytes / 1e9; }

TEST(Trace, StepsStayWithinTheirBytesWithTheSameArithmeticAndNeverWait) {
  const std::map<std::string, double> budgets{{"resnet50", 100}, {"segformer_b0", 24}, {"segformer_b5", 150},
                                              {"ssd", 55},       {"mask_rcnn_2", 16},  {"mask_rcnn_16", 140}};
  for (const auto& [name, budget] : budgets) {
    const WorkTrace fused = trace_of(name);
    const WorkTrace plain = trace_of(name, {"train.fused_kernels=false"});
    EXPECT_LT(gigabytes_of(fused), budget) << name;
    EXPECT_GT(gigabytes_of(plain), budget) << name;
    EXPECT_NEAR(total_of(fused.step.operators).flops / total_of(plain.step.operators).flops, 1, 0.01) << name;
    EXPECT_EQ(fused.step.waits, 0) << name;
    EXPECT_GT(total_of(fused.optimizer).bytes, 0) << name;
  }
  EXPECT_EQ(trace_of("mask_rcnn_2").input, "[2, 3, 800, 1088]");
}

TEST(Trace, SynchronizedNormCostsAboutThePlainOne) {
  EXPECT_LT(gigabytes_of(trace_of("batch_norm_synchronized")), 1.3 * gigabytes_of(trace_of("batch_norm")));
}

TEST(Trace, SegmentationSendsOnlyItsClassesToTheHost) {
  EXPECT_EQ(trace_of("segformer_b0_validation").step.bytes_to_host, 512 * 512);
}

TEST(Collating, WritesItsLargeTensorsIntoPinnedMemory) {
  for (const char* name : {"classification", "segmentation", "instances"}) {
    const Pipeline pipeline = tasks().make(name)->training_pipeline({.height = 32, .width = 32});
    const Sample sample{
        .image = Image(cv::Mat::zeros(32, 32, CV_8UC3)), .label = 0, .mask = cv::Mat::zeros(32, 32, CV_16S)};
    Random random(Stream::batch, {});
    std::vector<at::Tensor> collated;
    const auto collate = [&] {
      Batch batch = pipeline.collate({sample, sample}, random);
      collated = batch.tensors();
      return batch;
    };
    const std::vector<at::Tensor> sent = collated_pinned(collate, shape_device()).tensors();
    for (size_t index = 0; index < sent.size(); ++index) {
      EXPECT_TRUE(sent[index].is_pinned()) << name;
      EXPECT_TRUE(sent[index].nbytes() < 1024 || sent[index].data_ptr() == collated[index].data_ptr())
          << name << " is copied";
    }
    EXPECT_FALSE(collate().images.is_pinned());
  }
}

}  // namespace

}  // namespace fovea::test
