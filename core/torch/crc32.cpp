#include <caffe2/serialize/crc_alt.h>

#include <fovea/core/torch/crc32.h>

namespace fovea::libtorch {

uint32_t crc32_of(std::string_view bytes, uint32_t so_far) { return crc32_16bytes(bytes.data(), bytes.size(), so_far); }

}  // namespace fovea::libtorch
