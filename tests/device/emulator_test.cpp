#include <numeric>

#include <fovea/core/kernels/packs.h>
#include <fovea/tests/device/emulator.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {

namespace {

using kernels::Block;
using kernels::threads_per_block;

enum class Fault {
  none,
  no_barrier,
  partial_barrier,
  partial_shuffle,
  past_the_end,
  misaligned,
  writes_its_input,
  strided
};

/// Each block's sum, by shuffles within warps and then through shared memory.
struct SumOfBlock {
  struct Shared {
    float by_warp[8];
  };

  const float* values;
  float* sums;
  Fault fault;

  void operator()(const Block& block, Shared& shared) const {
    const int place = fault == Fault::strided ? block.thread % 32 * 8 + block.thread / 32 : block.thread;
    const float* own = values + block.index * threads_per_block + place + (fault == Fault::past_the_end ? 1 : 0);
    if (fault == Fault::misaligned) kernels::load<4>(own);
    if (fault == Fault::writes_its_input) kernels::store_one(const_cast<float*>(own), 0.0F);
    if (fault == Fault::partial_shuffle && block.thread == 40) return;
    const float of_warp = block.sum_over_lanes(kernels::load_one(own), kernels::warp_size);
    if (block.thread % 32 == 0) shared.by_warp[block.thread / 32] = of_warp;
    if (fault == Fault::partial_barrier && block.thread > 200) return;
    if (fault != Fault::no_barrier) block.wait_for_all();
    if (block.thread == 0) kernels::store_one(sums + block.index, std::reduce(shared.by_warp, shared.by_warp + 8));
  }
};

struct MeasuringGpu : EmulatedGpu {
  MeasuringGpu() : EmulatedGpu(at::kCPU) {}
  void run(const KernelLaunch& launch) override { emulate(launch, &traffic); }
  MemoryTraffic traffic;
};

bool sums_rightly(Fault fault) {
  const at::Tensor values = at::arange(2 * threads_per_block, at::kFloat);
  const at::Tensor sums = at::empty({2});
  KernelCall call("the sum", at::kCPU);
  call.run_blocks(SumOfBlock{.values = call.reads<float>(values), .sums = call.writes<float>(sums), .fault = fault}, 2);
  return sums.equal(values.view({2, -1}).sum(1));
}

TEST(Emulator, RunsBarriersAndShufflesAndCatchesPlantedFaults) {
  const EmulatedGpu emulated(at::kCPU);
  EXPECT_TRUE(sums_rightly(Fault::none));
  EXPECT_FALSE(sums_rightly(Fault::no_barrier));
  EXPECT_FAILS(c10::Error, sums_rightly(Fault::partial_barrier), "a barrier that only some threads reach");
  EXPECT_FAILS(c10::Error, sums_rightly(Fault::partial_shuffle), "a shuffle that only some threads");
  EXPECT_FAILS(c10::Error, sums_rightly(Fault::past_the_end), "reads outside what it declared");
  EXPECT_FAILS(c10::Error, sums_rightly(Fault::writes_its_input), "writes outside what it declared");
  EXPECT_FAILS(c10::Error, sums_rightly(Fault::misaligned), "misaligned access of 16 bytes");
}

TEST(Emulator, CountsTheSectorsThatAWarpFetches) {
  for (const auto& [fault, sectors_a_warp] : {std::pair(Fault::none, 4), std::pair(Fault::strided, 32)}) {
    MeasuringGpu measuring;
    EXPECT_TRUE(sums_rightly(fault));
    EXPECT_EQ(measuring.traffic.declared_bytes, 2048);
    EXPECT_EQ(measuring.traffic.accessed_bytes, 2048);
    EXPECT_EQ(measuring.traffic.sector_bytes, 32 * 16 * sectors_a_warp);
  }
}

}  // namespace

}  // namespace fovea::test
