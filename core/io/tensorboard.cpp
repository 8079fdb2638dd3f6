#include <bit>
#include <chrono>

#include <crc32c/crc32c.h>
#include <fmt/format.h>
#include <fovea_events.pb.h>
#include <unistd.h>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/io/tensorboard.h>

namespace fovea {
namespace {

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

template <class Integer>
std::string bytes_of(Integer value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(Integer)>>(value);
  return {bytes.begin(), bytes.end()};
}

std::string with_masked_checksum(const std::string& bytes) {
  return bytes + bytes_of(std::rotr(crc32c::Crc32c(bytes), 15) + uint32_t{0xA282EAD8});
}

/// A TFRecord: the length, then the payload, each followed by its checksum.
void append_event(const Path& path, events::Event event) {
  event.set_wall_time(seconds_since_1970());
  const std::string payload = event.SerializeAsString();
  append_to_file(path, with_masked_checksum(bytes_of(uint64_t{payload.size()})) + with_masked_checksum(payload));
}

}  // namespace

EventWriter::EventWriter(const Path& folder, int64_t first_step)
    : path_(folder / fmt::format("events.out.tfevents.{:.0f}.{}.{}", seconds_since_1970(), host_name(), getpid())) {
  make_folder(folder);
  events::Event event;
  event.set_file_version("brain.Event:2");
  append_event(path_, event);

  constexpr int session_start = 1;
  events::Event start;
  start.set_step(first_step);
  start.mutable_session_log()->set_status(session_start);
  append_event(path_, start);
}

void EventWriter::write(const std::string& group, const std::vector<NamedValue>& values, int64_t step) const {
  events::Event event;
  event.set_step(step);
  for (const auto& [name, value] : values) {
    auto* scalar = event.mutable_summary()->add_value();
    scalar->set_tag(fmt::format("{}/{}", group, name));
    scalar->set_simple_value(static_cast<float>(value));
  }
  append_event(path_, event);
}

}  // namespace fovea
