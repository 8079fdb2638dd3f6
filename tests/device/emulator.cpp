#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include <c10/util/ScopeExit.h>
#include <ucontext.h>

#include <fovea/tests/device/emulator.h>

namespace fovea::test {

namespace {

using kernels::threads_per_block;
using kernels::warp_size;

/// Checks each access against the launch's operands, and measures how well a warp's accesses fill their sectors.
class MemoryWatch {
 public:
  MemoryWatch(const KernelLaunch& launch, MemoryTraffic* traffic) : launch_(launch), traffic_(traffic) {
    size_t all_bytes = 0;
    for (const KernelOperand& operand : launch.operands) all_bytes += operand.tensor.nbytes();
    for (const auto& [tensor, reads, writes] : launch.operands) {
      const auto first = reinterpret_cast<uintptr_t>(tensor.data_ptr());
      const bool is_measured = traffic != nullptr && 10 * tensor.nbytes() >= all_bytes;
      ranges_.push_back({.first = first,
                         .end = first + tensor.nbytes(),
                         .is_read = reads > 0,
                         .is_written = writes > 0,
                         .is_measured = is_measured});
      if (is_measured) traffic->declared_bytes += static_cast<double>((reads + writes) * tensor.nbytes());
    }
  }

  void note(int thread, uintptr_t address, int bytes, bool writes) {
    TORCH_CHECK(address % bytes == 0, launch_.name, " makes a misaligned access of ", bytes, " bytes");
    const auto holds_it = [&](const Range& range) {
      return range.first <= address && address + bytes <= range.end && (writes ? range.is_written : range.is_read);
    };
    const auto range = std::ranges::find_if(ranges_, holds_it);
    TORCH_CHECK(range != ranges_.end(), launch_.name, writes ? " writes" : " reads", " outside what it declared");
    if (!range->is_measured) return;
    traffic_->accessed_bytes += bytes;
    traffic_->wide_bytes += bytes >= 8 ? bytes : 0;
    // The threads of a warp make their n-th access to an operand in one instruction.
    const int64_t operand = range - ranges_.begin();
    const int64_t turn = turns_[{thread, operand}]++;
    instructions_[{thread / warp_size, operand, turn}].emplace(address, bytes);
  }

  void end_block() {
    constexpr uintptr_t sector = 32;
    for (const auto& [instruction, accesses] : instructions_) {
      std::set<uintptr_t> sectors;
      for (const auto& [address, bytes] : accesses) {
        traffic_->useful_bytes += bytes;
        sectors.insert(address / sector);
      }
      traffic_->sector_bytes += static_cast<double>(sectors.size() * sector);
    }
    instructions_.clear();
    turns_.clear();
  }

 private:
  struct Range {
    uintptr_t first, end;
    bool is_read, is_written, is_measured;
  };

  const KernelLaunch& launch_;
  MemoryTraffic* traffic_;
  std::vector<Range> ranges_;
  std::map<std::array<int64_t, 2>, int64_t> turns_;
  std::map<std::array<int64_t, 3>, std::set<std::pair<uintptr_t, int>>> instructions_;
};

class BlockEmulator : public kernels::Emulator {
 public:
  BlockEmulator(const KernelLaunch& launch, MemoryTraffic* traffic) : launch_(launch), memory_(launch, traffic) {}

  void run_block(int index) {
    block_ = index;
    if (launch_.shared_bytes) {
      run_in_turns();
    } else {
      for (thread_ = 0; thread_ < threads_per_block; ++thread_) run_thread();
    }
    memory_.end_block();
  }

  void wait_for_block() override { pause(State::at_barrier); }

  float exchange_in_warp(float value, int distance) override {
    fibers()[thread_].offered = value;
    fibers()[thread_].partner = thread_ ^ distance;
    pause(State::at_exchange);
    return fibers()[thread_].received;
  }

  void access(const void* memory, int bytes, bool writes) override {
    memory_.note(thread_, reinterpret_cast<uintptr_t>(memory), bytes, writes);
  }

 private:
  enum class State { ready, at_barrier, at_exchange, done };

  struct Fiber {
    ucontext_t context{};
    State state = State::done;
    float offered = 0;
    float received = 0;
    int partner = 0;
    std::vector<char> stack = std::vector<char>(size_t{64} << 10);
  };

  static std::vector<Fiber>& fibers() {
    thread_local std::vector<Fiber> of_this_thread(threads_per_block);
    return of_this_thread;
  }

  void run_thread() {
    launch_.thread({.index = block_, .thread = thread_, .threads = threads_per_block}, shared_.data());
  }

  static void start_fiber() {
    auto& self = dynamic_cast<BlockEmulator&>(*kernels::current_emulator());
    try {
      self.run_thread();
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    fibers()[self.thread_].state = State::done;
  }

  void pause(State state) {
    TORCH_CHECK(launch_.shared_bytes, launch_.name, " waits for other threads, but was not run in blocks");
    fibers()[thread_].state = state;
    swapcontext(&fibers()[thread_].context, &scheduler_);
  }

  void run_in_turns() {
    shared_.assign(*launch_.shared_bytes, 0xFF);
    for (Fiber& fiber : fibers()) {
      getcontext(&fiber.context);
      fiber.context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_flags = 0, .ss_size = fiber.stack.size()};
      fiber.context.uc_link = &scheduler_;
      makecontext(&fiber.context, start_fiber, 0);
      fiber.state = State::ready;
    }
    while (true) {
      for (int turn = 0; turn < threads_per_block; ++turn) {
        thread_ = block_ % 2 == 0 ? turn : threads_per_block - 1 - turn;
        if (fibers()[thread_].state == State::ready) swapcontext(&scheduler_, &fibers()[thread_].context);
        if (failure_) std::rethrow_exception(failure_);
      }
      if (exchange_within_warps()) continue;
      const int64_t waiting = std::ranges::count(fibers(), State::at_barrier, &Fiber::state);
      if (waiting == 0) return;
      TORCH_CHECK(waiting == threads_per_block, launch_.name, " has a barrier that only some threads reach");
      for (Fiber& fiber : fibers()) fiber.state = State::ready;
    }
  }

  /// Whether any warp was waiting for that.
  bool exchange_within_warps() const {
    bool has_exchanged = false;
    for (int first = 0; first < threads_per_block; first += warp_size) {
      const std::span warp = std::span(fibers()).subspan(first, warp_size);
      const int64_t waiting = std::ranges::count(warp, State::at_exchange, &Fiber::state);
      if (waiting == 0) continue;
      TORCH_CHECK(waiting == warp_size, launch_.name, " has a shuffle that only some threads of a warp reach");
      for (Fiber& fiber : warp) {
        fiber.received = fibers()[fiber.partner].offered;
        fiber.state = State::ready;
      }
      has_exchanged = true;
    }
    return has_exchanged;
  }

  const KernelLaunch& launch_;
  MemoryWatch memory_;
  std::vector<uint8_t> shared_;
  ucontext_t scheduler_{};
  int block_ = 0;
  int thread_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void emulate(const KernelLaunch& launch, MemoryTraffic* traffic) {
  BlockEmulator emulator(launch, traffic);
  kernels::current_emulator() = &emulator;
  const auto leave = c10::make_scope_exit([] { kernels::current_emulator() = nullptr; });
  for (int block = 0; block < launch.blocks; ++block) emulator.run_block(block);
}

}  // namespace fovea::test
