#pragma once

#include <string>
#include <string_view>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/files.h>

namespace fovea {

// A TFRecord file is records in a row: a length of 8 bytes, its checksum, the payload and its checksum.

struct RecordPlace {
  size_t number = 1;
  size_t offset = 0;

  /// "a.tfrecord, record 3 at byte 1200".
  std::string describe(const Path& shard) const;
  RecordPlace after(size_t payload_bytes) const { return {number + 1, offset + payload_bytes + 16}; }
};

/// The payload. Throws InputError, with the record and its offset, where it is cut short or fails either checksum.
std::string read_record(const InputFile& shard, const RecordPlace& place);

std::string framed_record(std::string_view payload);

}  // namespace fovea
