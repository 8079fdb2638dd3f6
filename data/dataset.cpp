#include <algorithm>
#include <cmath>
#include <map>

#include <fovea/core/base/error.h>
#include <fovea/data/dataset.h>

namespace fovea {

Sample RecordDataset::get(size_t index) const {
  const Record& record = records_.at(index);
  Sample sample = open_sample(record.image, cache_, record.read_image);
  sample.label = record.label;
  if (record.read_mask) sample.mask = record.read_mask();
  sample.extra = record.extra;
  if (!record.truth) return sample;
  const cv::Size size(record.truth->width, record.truth->height);
  if (sample.image.size() != size)
    throw InputError(record.image.string() + ": has changed its size since its labels were read",
                     "start again once the dataset is at rest");
  sample.info.truth = record.truth;
  for (const Object& object : record.truth->objects) {
    PlacedObject placed{object, size};
    placed.box = object.box.clipped_to(whole_image(size.width, size.height));
    if (!placed.box.is_empty()) sample.objects.push_back(placed);
  }
  return sample;
}

std::optional<double> RecordDataset::aspect_ratio(size_t index) const {
  const auto& truth = records_.at(index).truth;
  return truth ? std::optional(static_cast<double>(truth->width) / truth->height) : std::nullopt;
}

int64_t detail::name_hash(const Record& record) {
  uint64_t hash = 0xCBF29CE484222325;  // FNV-1a
  for (const unsigned char letter : (record.image.parent_path().filename() / record.image.filename()).string())
    hash = (hash ^ letter) * 0x100000001B3;
  return static_cast<int64_t>(hash);
}

std::vector<Record> hold_out(std::vector<Record>& records, double fraction, int64_t seed) {
  std::map<int64_t, std::vector<std::pair<uint64_t, size_t>>> by_label;  // each record's lot, and its index
  for (size_t index = 0; index < records.size(); ++index) {
    by_label[records[index].label].emplace_back(Random(Stream::split, {seed, detail::name_hash(records[index])}).bits(),
                                                index);
  }

  std::vector<bool> is_held(records.size());
  for (auto& [label, members] : by_label) {
    const auto wanted = static_cast<size_t>(std::llround(fraction * static_cast<double>(members.size())));
    std::ranges::sort(members);
    members.resize(std::min(std::max<size_t>(wanted, 1), members.size() - 1));
    for (const auto& member : members) is_held[member.second] = true;
  }
  std::vector<Record> kept;
  std::vector<Record> held;
  for (size_t index = 0; index < records.size(); ++index)
    (is_held[index] ? held : kept).push_back(std::move(records[index]));
  records = std::move(kept);
  return held;
}

}  // namespace fovea
