#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/tests/fuzz/targets.h>
#include <fovea/tests/properties/property.h>

namespace fovea::test {

namespace {

class FuzzTarget : public testing::TestWithParam<size_t> {};

// libFuzzer goes much further; this keeps every target and its seeds working between its runs.
TEST_P(FuzzTarget, TakesItsSeedsAndRefusesDamageOnlyWithInputErrors) {
  const fuzz::Target& target = fuzz::targets()[GetParam()];
  const log::Sink sink = log::set_sink({});
  const std::vector<std::string> seeds = target.seeds();
  for (const std::string& seed : seeds) EXPECT_NO_THROW(target.parse(seed)) << seed;
  EXPECT_TRUE(rc::check([&] {
    std::string bytes = *rc::gen::elementOf(seeds);
    for (int edits = any_integer(1, 3); edits > 0 && !bytes.empty(); --edits) {
      const int at = any_integer(0, static_cast<int>(bytes.size()) - 1);
      const int erased = any_integer(0, 2);
      bytes.replace(at, erased, any_integer(0, 2), static_cast<char>(any_integer(0, 255)));
    }
    try {
      target.parse(bytes);
    } catch (const InputError& error) {
      RC_ASSERT(!std::string(error.what()).empty());
    }
  }));
  log::set_sink(sink);
}

INSTANTIATE_TEST_SUITE_P(Each, FuzzTarget, testing::Range<size_t>(0, fuzz::targets().size()),
                         [](const auto& param) { return fuzz::targets()[param.param].name; });

}  // namespace

}  // namespace fovea::test
