#include <algorithm>
#include <iostream>

#include <fovea/core/base/error.h>
#include <fovea/core/base/files.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/log.h>
#include <fovea/tests/fuzz/targets.h>

namespace {
const fovea::fuzz::Target* chosen = nullptr;
}

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names

/// FOVEA_FUZZ_TARGET names the target; without it, they are listed. A corpus folder as first argument gets the seeds.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  using namespace fovea;
  const auto name = environment_variable("FOVEA_FUZZ_TARGET");
  for (const fuzz::Target& target : fuzz::targets()) {
    if (target.name == name) chosen = &target;
  }
  if (chosen == nullptr) {
    for (const fuzz::Target& target : fuzz::targets()) std::cout << target.name << '\n';
    std::exit(name ? 2 : 0);
  }
  log::set_sink({});
  if (*count < 2 || !std::filesystem::is_directory((*arguments)[1])) return 0;
  for (int number = 0; const std::string& seed : chosen->seeds())
    write_file(Path((*arguments)[1]) / fmt::format("seed-{}", ++number), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  try {
    chosen->parse({reinterpret_cast<const char*>(bytes), size});
  } catch (const fovea::InputError&) {
    return 0;
  }
  return 0;
}

// NOLINTEND(readability-identifier-naming)
