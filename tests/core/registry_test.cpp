#include <fovea/core/base/registry.h>
#include <fovea/models/classification/classifier.h>
#include <fovea/models/networks.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

struct ProgramsNetwork : ClassificationNetwork {};

TEST(Registry, AProgramsEntryTakesThePlaceOfABuiltInOneOnce) {
  for (const std::string& name : networks().names()) {
    Registry<Network> table = networks();
    const LogCapture log;
    table.add<ProgramsNetwork>(name);
    EXPECT_TRUE(std::dynamic_pointer_cast<ProgramsNetwork>(table.make(name)) != nullptr);
    EXPECT_EQ(table.names(), networks().names());
    EXPECT_MENTIONS(log.text(), "own network '" + name + "' takes the place of Fovea's");
    EXPECT_FAILS(InputError, table.add<ProgramsNetwork>(name), "there already is a network");
  }
}

}  // namespace
}  // namespace fovea::test
