#include <cstdio>
#include <cstdlib>

#include <gtest/gtest.h>
#include <malloc.h>

// Each test is a process, and most are short, so what a process costs is a good part of the whole.
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
  return RUN_ALL_TESTS();  // they report at the usual exit
#endif
#endif
  // As in the programs, freed memory is kept and LibTorch is not taken apart at the end.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  const int status = RUN_ALL_TESTS();
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(status);
}
