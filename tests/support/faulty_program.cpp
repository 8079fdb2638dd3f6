// Fovea's command line with one more format, "faulty", whose samples fail in the way that FAULT names.
#include <iostream>

#include <unistd.h>

#include <fovea/core/base/host.h>
#include <fovea/data/formats/folder.h>
#include <fovea/tools/cli/main.h>

namespace fovea::test {

[[gnu::noinline]] void write_through_null() {
  int* volatile nowhere = nullptr;
  *nowhere = 1;
}

namespace {

[[noreturn]] void call_broken_gpu() {
  C10_THROW_ERROR(Error, "CUDA error: an illegal memory access was encountered\nCompile with TORCH_USE_CUDA_DSA");
}

void commit_fault(const std::string& fault) {
  if (fault == "broken_gpu") {
    const std::shared_ptr<void> tensor(nullptr, [](void*) { call_broken_gpu(); });
    call_broken_gpu();
  }
  if (fault == "segfault") write_through_null();
  if (fault == "abort") std::terminate();
  if (fault == "no_memory_to_throw") {
    errno = ENOMEM;
    std::terminate();
  }
  if (fault == "exit") _exit(3);
  if (fault == "gpu_memory")
    C10_THROW_ERROR(OutOfMemoryError, "CUDA out of memory. Tried to allocate 2.00 GiB. If reserved but unallocated");
  if (fault == "host_memory") at::empty({int64_t{1} << 50});
}

class FaultyFormat : public FolderFormat {
  Records read(const std::vector<Source>& sources, const DatasetOptions& options,
               const std::optional<ClassTable>& classes, Problems& problems) const override {
    Records records = FolderFormat::read(sources, options, classes, problems);
    if (!sources.at(0).is_training()) return records;
    // The first is also read before the loader starts, for a look at its pixels.
    records.items.back().read_mask = [] {
      commit_fault(environment_variable("FAULT").value_or(""));
      return cv::Mat();
    };
    return records;
  }
};

}  // namespace
}  // namespace fovea::test

int main(int argc, char** argv) try {
  fovea::formats().add<fovea::test::FaultyFormat>("faulty");
  return fovea::main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << fovea::describe(error) << '\n';
  return 1;
}
