// A libcuda.so.1 that only answers questions about itself, as FAKE_CUDA="<version> <cuInit's result> <GPUs>
// <capability>" tells it to.
#include <cstdlib>
#include <sstream>
#include <string_view>

namespace {

int setting(int position) {
  const char* text = std::getenv("FAKE_CUDA");
  std::istringstream numbers(text != nullptr ? text : "");
  int value = 0;
  for (int index = 0; index <= position; ++index) numbers >> value;
  return value;
}

template <class Value>
int answer(Value* destination, Value value) {
  *destination = value;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are the driver's
extern "C" {
int cuDriverGetVersion(int* version) { return answer(version, setting(0)); }
int cuInit(unsigned) { return setting(1); }
int cuGetErrorString(int, const char** text) { return answer(text, "a planted error"); }
int cuDeviceGetCount(int* count) { return answer(count, setting(2)); }
int cuDeviceGet(int* device, int index) { return answer(device, index); }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return answer(bytes, size_t{24} << 30); }
int cuDeviceGetAttribute(int* value, int attribute, int) {
  return answer(value, attribute == 75 ? setting(3) / 10 : setting(3) % 10);
}
int cuDeviceGetName(char* name, int length, int) {
  return answer(name + std::string_view("Fake GPU").copy(name, length - 1), '\0');
}
}
// NOLINTEND(readability-identifier-naming)
