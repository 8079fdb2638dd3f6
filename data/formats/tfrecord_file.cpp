#include <bit>

#include <crc32c/crc32c.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/limits.h>
#include <fovea/data/formats/tfrecord_file.h>

namespace fovea {

namespace {

uint32_t masked_checksum(const void* bytes, size_t count) {
  return std::rotr(crc32c::Crc32c(static_cast<const char*>(bytes), count), 15) + uint32_t{0xA282EAD8};
}

}  // namespace

std::string RecordPlace::describe(const Path& shard) const {
  return fmt::format("{}, record {} at byte {}", shard.string(), number, offset);
}

std::string read_record(const InputFile& shard, const RecordPlace& place) {
  const auto reject = [&](const std::string& problem, const char* hint = "copy or convert the shard again") {
    throw InputError(fmt::format("{}: {}", place.describe(shard.path()), problem), hint);
  };
  if (shard.size() == 0)
    reject("the shard is empty", "remove it; a converter writes such files when it has more shards than images");
  const size_t left = shard.size() - std::min(place.offset, shard.size());
  if (left < 16) reject(fmt::format("is cut short: only {} bytes are left", left));
  uint64_t length = 0;
  uint32_t checksum = 0;
  shard.read(place.offset, &length, sizeof(length));
  shard.read(place.offset + 8, &checksum, sizeof(checksum));
  if (checksum != masked_checksum(&length, sizeof(length))) {
    if (place.offset == 0 && shard.head(2) == "\x1f\x8b") reject("the shard is compressed", "unpack it with gunzip");
    reject(place.offset == 0 ? "its length fails its checksum: the shard is damaged, or is no TFRecord file"
                             : "is damaged: its length fails its checksum");
  }
  if (length > left - 16) reject(fmt::format("is cut short: it needs {} bytes, and {} are left", length, left - 16));
  if (length > limits::image_bytes)
    reject(fmt::format("has {} bytes, and a record has at most {}", length, limits::image_bytes));
  std::string payload(length, '\0');
  shard.read(place.offset + 12, payload.data(), length);
  shard.read(place.offset + 12 + length, &checksum, sizeof(checksum));
  if (checksum != masked_checksum(payload.data(), length)) reject("is damaged: its content fails its checksum");
  return payload;
}

std::string framed_record(std::string_view payload) {
  std::string record;
  const auto append_checked = [&](const void* bytes, size_t count) {
    const uint32_t checksum = masked_checksum(bytes, count);
    record.append(static_cast<const char*>(bytes), count)
        .append(reinterpret_cast<const char*>(&checksum), sizeof(checksum));
  };
  const uint64_t length = payload.size();
  append_checked(&length, sizeof(length));
  append_checked(payload.data(), payload.size());
  return record;
}

}  // namespace fovea
