#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>

#include <fovea/tests/device/pretend_runtime.h>

namespace fovea::test::pretend {
namespace {

constexpr c10::StreamId main_stream = 0;
constexpr c10::StreamId side_stream = 1;
thread_local c10::StreamId current_stream = main_stream;

struct Ledger {
  std::mutex mutex;
  std::set<const void*> pinned;
  std::set<const void*> unsynchronized;  ///< written on the side stream, which the main one has not waited for since
};

Ledger& ledger() {
  static auto* instance = new Ledger;  // never destroyed: tensors outlive statics
  return *instance;
}

void release(void* memory) {
  const std::scoped_lock lock(ledger().mutex);
  ledger().pinned.erase(memory);
  ledger().unsynchronized.erase(memory);
  c10::free_cpu(memory);
}

class HostAllocator : public at::Allocator {
 public:
  explicit HostAllocator(at::Device owner) : owner_(owner) {}

  at::DataPtr allocate(size_t bytes) override {
    void* memory = c10::alloc_cpu(bytes);
    const std::scoped_lock lock(ledger().mutex);
    if (owner_.is_cpu()) ledger().pinned.insert(memory);
    return {memory, memory, release, owner_};
  }
  void copy_data(void* destination, const void* source, size_t bytes) const override {
    std::memcpy(destination, source, bytes);
  }

 private:
  at::Device owner_;
};

class Guard : public c10::impl::DeviceGuardImplInterface {
 public:
  at::DeviceType type() const override { return device.type(); }
  at::Device exchangeDevice(at::Device) const override { return device; }
  at::Device getDevice() const override { return device; }
  void setDevice(at::Device) const override {}
  void uncheckedSetDevice(at::Device) const noexcept override {}
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }

  c10::Stream getStream(at::Device) const override { return stream(current_stream); }
  c10::Stream getDefaultStream(at::Device) const override { return stream(main_stream); }
  c10::Stream getStreamFromGlobalPool(at::Device, bool) const override { return stream(side_stream); }
  c10::Stream exchangeStream(c10::Stream next) const override {
    return stream(std::exchange(current_stream, next.id()));
  }

  /// An event is the set of the writes that came before it.
  using Event = std::set<const void*>;
  void record(void** event, const c10::Stream& on, c10::DeviceIndex, c10::EventFlag) const override {
    const std::scoped_lock lock(ledger().mutex);
    delete static_cast<Event*>(*event);
    *event = new Event(on.id() == side_stream ? ledger().unsynchronized : Event());
  }
  void block(void* event, const c10::Stream& waiting) const override {
    const std::scoped_lock lock(ledger().mutex);
    if (waiting.id() != main_stream) return;
    for (const void* memory : *static_cast<Event*>(event)) ledger().unsynchronized.erase(memory);
  }
  bool queryEvent(void*) const override { return true; }
  void destroyEvent(void* event, c10::DeviceIndex) const noexcept override { delete static_cast<Event*>(event); }

 private:
  static c10::Stream stream(c10::StreamId id) { return c10::Stream(c10::Stream::UNSAFE, device, id); }
};

class Hooks : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
  /// Its operators run on the CPU, and so draw from the CPU's generator.
  const at::Generator& getDefaultGenerator(c10::DeviceIndex) const override {
    return at::detail::getDefaultCPUGenerator();
  }
  at::Allocator* getPinnedMemoryAllocator() const override {
    static HostAllocator pinned(at::kCPU);
    return &pinned;
  }
  bool isPinnedPtr(const void* memory) const override {
    const std::scoped_lock lock(ledger().mutex);
    return ledger().pinned.contains(memory);
  }
};

}  // namespace

at::Allocator& allocator() {
  static HostAllocator instance(device);
  return instance;
}

void register_runtime(at::Allocator& memory) {
  static Guard guard;
  static Hooks hooks;
  c10::register_privateuse1_backend("pretend");
  c10::SetAllocator(device.type(), &memory);
  static const c10::impl::DeviceGuardImplRegistrar registered(device.type(), &guard);
  at::RegisterPrivateUse1HooksInterface(&hooks);
  at::globalContext().lazyInitDevice(device.type());
}

void note_write(const at::Tensor& tensor) {
  const std::scoped_lock lock(ledger().mutex);
  if (current_stream == side_stream) ledger().unsynchronized.insert(tensor.storage().data());
}

void check_readable(const at::Tensor& tensor) {
  const std::scoped_lock lock(ledger().mutex);
  TORCH_CHECK(current_stream == side_stream || !ledger().unsynchronized.contains(tensor.storage().data()),
              "a tensor is used before its upload on another stream was waited for");
}

}  // namespace fovea::test::pretend
