#include <algorithm>
#include <cmath>
#include <map>

#include <fovea/data/dataset.h>

namespace fovea {

Sample RecordDataset::get(size_t index) const {
  const Record& record = records_.at(index);
  Sample sample = open_sample(record.image, cache_);
  sample.label = record.label;
  if (record.read_mask) sample.mask = record.read_mask();
  sample.extra = record.extra;
  return sample;
}

std::vector<Record> hold_out(std::vector<Record>& records, double fraction, int64_t seed) {
  std::map<int64_t, std::vector<size_t>> by_label;
  for (size_t index = 0; index < records.size(); ++index) by_label[records[index].label].push_back(index);

  std::vector<bool> is_held(records.size());
  for (const auto& [label, members] : by_label) {
    const auto wanted = static_cast<size_t>(std::llround(fraction * static_cast<double>(members.size())));
    auto order = Random(Stream::split, {seed, label}).permutation(members.size());
    order.resize(std::min(std::max<size_t>(wanted, 1), members.size() - 1));
    for (const size_t position : order) is_held[members[position]] = true;
  }
  std::vector<Record> kept;
  std::vector<Record> held;
  for (size_t index = 0; index < records.size(); ++index)
    (is_held[index] ? held : kept).push_back(std::move(records[index]));
  records = std::move(kept);
  return held;
}

}  // namespace fovea
