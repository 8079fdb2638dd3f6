#include <regex>

#include <ATen/cuda/CUDAConfig.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include <fovea/core/base/error.h>
#include <fovea/core/device/cuda.h>
#include <fovea/core/device/cuda_facts.h>

namespace fovea::cuda {
namespace {

std::vector<int> numbers_matching(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  std::vector<int> numbers;
  for (std::sregex_iterator match(text.begin(), text.end(), expression), end; match != end; ++match) {
    numbers.push_back(std::stoi((*match)[1]));
  }
  return numbers;
}

void make_wait(const c10::Stream& waiting, const c10::Stream& until_done) {
  c10::Event event(c10::kCUDA);
  event.record(until_done);
  event.block(waiting);
}

class GraphRecorder : public DeviceRecorder {
 public:
  explicit GraphRecorder(at::Device device)
      : stream_(c10::cuda::getStreamFromPool(/*isHighPriority=*/false, device.index())) {}

  void warm_up(const Work& work) override { on_own_stream(work); }

  Work record(const Work& work) override {
    const auto graph = std::make_shared<at::cuda::CUDAGraph>();
    on_own_stream([&] {
      stream_.synchronize();
      // Thread-local, since the loader's threads go on pinning memory, which a global capture forbids.
      graph->capture_begin(pool_, cudaStreamCaptureModeThreadLocal);
      try {
        work();
      } catch (const c10::Error& error) {
        abandon(*graph);
        throw RunError("the step cannot be recorded as a CUDA graph: " + message_of(error),
                       "set train.cuda_graph=false");
      }
      graph->capture_end();
    });
    return [graph] { graph->replay(); };
  }

 private:
  /// CUDA does not record the default stream.
  void on_own_stream(const Work& work) const {
    const c10::Stream outer = c10::cuda::getCurrentCUDAStream(stream_.device_index());
    make_wait(stream_, outer);
    {
      const c10::StreamGuard guard(stream_);
      work();
    }
    make_wait(outer, stream_);
  }

  static void abandon(at::cuda::CUDAGraph& graph) {
    try {
      graph.capture_end();
    } catch (const c10::Error&) {
      return;  // a capture that failed cannot end well, and the first error is the one that says why
    }
  }

  c10::cuda::CUDAStream stream_;
  /// No tensor made in one graph is read after it ends, so all may share memory and replay in any order.
  c10::MempoolId_t pool_ = at::cuda::graph_pool_handle();
};

}  // namespace

// The kernels are LibTorch's, so the flags that it was compiled with say which cards they run on.
int64_t peak_memory(at::Device device) {
  return c10::cuda::CUDACachingAllocator::getDeviceStats(device.index()).reserved_bytes[0].peak;
}

void* current_stream() { return c10::cuda::getCurrentCUDAStream().stream(); }

std::optional<CudaBuild> build() {
  return CudaBuild{CUDART_VERSION, numbers_matching(NVCC_FLAGS_EXTRA, R"(code=sm_(\d+))"),
                   numbers_matching(NVCC_FLAGS_EXTRA, R"(code=compute_(\d+))")};
}

std::unique_ptr<DeviceRecorder> make_graph_recorder(at::Device device) {
  return std::make_unique<GraphRecorder>(device);
}

c10::intrusive_ptr<c10d::Backend> make_nccl_backend(const c10::intrusive_ptr<c10d::Store>& store, int rank, int size,
                                                    std::chrono::milliseconds timeout) {
  auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = timeout;
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, size, options);
}

}  // namespace fovea::cuda
