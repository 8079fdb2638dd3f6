#pragma once

#include <string>

#include <caffe2/serialize/inline_container.h>

namespace fovea::libtorch {

/// The archive that torch.save writes. Everything throws c10::Error where it is damaged.
class ZipArchive {
 public:
  explicit ZipArchive(const std::string& path) : reader_(path) {}

  bool has(const std::string& name) { return reader_.hasRecord(name); }
  size_t size_of(const std::string& name) { return reader_.getRecordSize(name); }
  std::string read(const std::string& name) {
    const auto [data, size] = reader_.getRecord(name);
    return {static_cast<const char*>(data.get()), size};
  }

 private:
  caffe2::serialize::PyTorchStreamReader reader_;
};

}  // namespace fovea::libtorch
