#include <regex>

#include <ATen/cuda/CUDAConfig.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include <fovea/core/base/error.h>
#include <fovea/core/base/shared_library.h>
#include <fovea/core/device/cuda.h>
#include <fovea/core/device/cuda_facts.h>

// NCCL's options are allocated here and filled in by LibTorch, so both must have compiled the same header.
#ifdef FOVEA_TORCHS_NCCL
static_assert(NCCL_VERSION_CODE == FOVEA_TORCHS_NCCL, "another nccl.h was found before the one that PyTorch came with");
#endif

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
      // The warm-up's blocks are cached outside the pool, and the allocator frees none during a capture.
      c10::cuda::CUDACachingAllocator::emptyCache();
      const int64_t reserved_before = statistics().reserved_bytes[0].current;
      // Thread-local, since the loader's threads go on pinning memory, which a global capture forbids.
      graph->capture_begin(pool_, cudaStreamCaptureModeThreadLocal);
      try {
        work();
      } catch (const std::exception& error) {
        abandon(*graph);
        throw RunError("the step cannot be recorded as a CUDA graph: " + message_of(error),
                       "set train.cuda_graph=false");
      }
      graph->capture_end();
      pool_bytes_ += statistics().reserved_bytes[0].current - reserved_before;
    });
    return [graph] { graph->replay(); };
  }

  // A warm-up is taken to need half as much again as the pool, since its shape may be larger than the recorded ones.
  bool has_room_to_warm_up() const override {
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    C10_CUDA_CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    const auto now = statistics();
    const int64_t cached_outside_pool = now.reserved_bytes[0].current - now.allocated_bytes[0].current - pool_bytes_;
    return static_cast<int64_t>(free_bytes) + cached_outside_pool >= pool_bytes_ * 3 / 2;
  }

  void release_memory() override {
    c10::cuda::device_synchronize();
    c10::cuda::CUDACachingAllocator::emptyCache();
    pool_ = at::cuda::graph_pool_handle();  // a pool ends with its last graph
    pool_bytes_ = 0;
  }

 private:
  c10::CachingDeviceAllocator::DeviceStats statistics() const {
    return c10::cuda::CUDACachingAllocator::getDeviceStats(stream_.device_index());
  }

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
  int64_t pool_bytes_ = 0;
};

/// cuDNN compiles its attention kernels with NVRTC, which opens its built-ins by their bare name. In NVIDIA's wheels
/// nothing leads there, so they are opened first, as `import torch` does. Other installations have no such files.
void preload_nvrtc() {
  const Path packages = torch_library_folder().parent_path().parent_path();
  for (const char* name : {"libnvrtc-builtins", "libnvrtc"}) {
    const std::string pattern = fmt::format("nvidia/*/lib/{}.so.{}*", name, CUDART_VERSION / 1000);
    for (const Path& library : files_matching(packages, pattern)) dlopen(library.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  }
}

class PresentRuntime : public Runtime {
 public:
  PresentRuntime() { preload_nvrtc(); }

  // The kernels are LibTorch's, so the flags that it was compiled with say which cards they run on.
  std::optional<CudaBuild> build() const override {
    return CudaBuild{CUDART_VERSION, numbers_matching(NVCC_FLAGS_EXTRA, R"(code=sm_(\d+))"),
                     numbers_matching(NVCC_FLAGS_EXTRA, R"(code=compute_(\d+))")};
  }

  void* current_stream() const override { return c10::cuda::getCurrentCUDAStream().stream(); }

  int64_t peak_memory(at::Device device) const override {
    return c10::cuda::CUDACachingAllocator::getDeviceStats(device.index()).reserved_bytes[0].peak;
  }

  void forget_memory_use(at::Device device) const override {
    c10::cuda::CUDACachingAllocator::emptyCache();
    c10::cuda::CUDACachingAllocator::resetPeakStats(device.index());
  }

  std::unique_ptr<DeviceRecorder> make_graph_recorder(at::Device device) const override {
    return std::make_unique<GraphRecorder>(device);
  }

  c10::intrusive_ptr<c10d::Backend> make_nccl_backend(const c10::intrusive_ptr<c10d::Store>& store, int rank, int size,
                                                      std::chrono::milliseconds timeout) const override {
    auto options = c10d::ProcessGroupNCCL::Options::create();
    options->timeout = timeout;
    return c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, size, options);
  }
};

// Made as the library loads, so that NVRTC is ready also for a program that never asks which device to take.
const PresentRuntime present_runtime;

}  // namespace

#ifdef FOVEA_WHEEL
extern "C" const Runtime* fovea_cuda_runtime() { return &present_runtime; }
#else
const Runtime& runtime() { return present_runtime; }
#endif

}  // namespace fovea::cuda
