#include <system_error>

#include <c10/util/Exception.h>

#include <fovea/core/base/error.h>

namespace fovea {

std::string message_of(const std::exception& error) {
  if (const auto* from_torch = dynamic_cast<const c10::Error*>(&error)) return from_torch->what_without_backtrace();
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "out of memory";
  return error.what();
}

std::string describe(const std::exception& error) {
  std::string text = "error: " + message_of(error);
  const auto* own = dynamic_cast<const Error*>(&error);
  if (own != nullptr && !own->hint().empty()) text += "\n  hint: " + own->hint();
  return text;
}

std::string system_message(int code) { return std::generic_category().message(code); }

}  // namespace fovea
