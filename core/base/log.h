#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <fmt/format.h>

/// Progress and diagnostics. They go to standard error unless a program installs its own sink.
namespace fovea::log {

enum class Level { info, warning };
using Sink = std::function<void(Level, std::string_view)>;

/// Replaces the sink of the whole process and returns the previous one. Sinks are called one at a time.
Sink set_sink(Sink sink);

void write(Level level, std::string_view message);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

/// Gives `sink` a copy of every message while this object lives.
class Listener {
 public:
  explicit Listener(Sink sink);
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  void operator()(Level level, std::string_view message) const { sink_(level, message); }

 private:
  Sink sink_;
};

}  // namespace fovea::log
