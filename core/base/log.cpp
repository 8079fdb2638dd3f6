#include <atomic>
#include <iostream>
#include <mutex>
#include <utility>
#include <vector>

#include <fovea/core/base/log.h>
#include <fovea/core/base/status_line.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/utf8.h>

namespace fovea::log {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

void print_message(Level level, std::string_view message) {
  std::cerr << fmt::format("{}{}\n", level == Level::warning ? "warning: " : "", printable(message));
}

struct Logger {
  std::mutex mutex;
  Sink sink = print_message;
  std::vector<const Listener*> listeners;
  std::string status_line;
  std::atomic<bool> draws_bars = false;
};

Logger& logger() {
  static Logger instance;
  return instance;
}

}  // namespace

Sink set_sink(Sink sink) {
  const std::scoped_lock lock(logger().mutex);
  return std::exchange(logger().sink, std::move(sink));
}

void write(Level level, std::string_view message) {
  Logger& state = logger();
  const std::scoped_lock lock(state.mutex);
  if (!state.status_line.empty()) std::cerr << erase_line;
  if (state.sink) state.sink(level, message);
  std::cerr << state.status_line;
  for (const Listener* listener : state.listeners) (*listener)(level, message);
}

void set_draws_bars(bool draws) { logger().draws_bars = draws; }

bool draws_bars() { return logger().draws_bars; }

void set_status_line(std::string line) {
  Logger& state = logger();
  const std::scoped_lock lock(state.mutex);
  if (line.empty() && state.status_line.empty()) return;
  state.status_line = std::move(line);
  std::cerr << fmt::format("{}{}", erase_line, state.status_line);
}

Listener::Listener(Sink sink) : sink_(std::move(sink)) {
  const std::scoped_lock lock(logger().mutex);
  logger().listeners.push_back(this);
}

Listener::~Listener() {
  const std::scoped_lock lock(logger().mutex);
  std::erase(logger().listeners, this);
}

}  // namespace fovea::log
