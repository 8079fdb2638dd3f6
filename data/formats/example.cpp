#include <fovea_example.pb.h>

#include <fovea/core/base/error.h>
#include <fovea/data/formats/example.h>

namespace fovea {

Example Example::parse(const std::string& bytes, const std::string& place) {
  tfrecord::Example message;
  if (!message.ParseFromString(bytes) || message.features().feature().empty())
    throw InputError(place + ": is no tf.train.Example",
                     "Fovea reads the records of TAO's dataset_convert and of TensorFlow's object detection API");
  Example example;
  for (auto& entry : *message.mutable_features()->mutable_feature()) {
    tfrecord::Feature& feature = *entry.mutable_value();
    for (std::string& value : *feature.mutable_bytes_list()->mutable_value())
      example.texts[entry.key()].push_back(std::move(value));
    for (const float value : feature.float_list().value()) example.floats[entry.key()].push_back(value);
    for (const int64_t value : feature.int64_list().value()) example.integers[entry.key()].push_back(value);
  }
  return example;
}

std::string Example::serialize() const {
  tfrecord::Example message;
  const auto add = [&](const std::string& key) {
    auto* entry = message.mutable_features()->add_feature();
    entry->set_key(key);
    return entry->mutable_value();
  };
  for (const auto& [key, values] : texts)
    add(key)->mutable_bytes_list()->mutable_value()->Add(values.begin(), values.end());
  for (const auto& [key, values] : floats)
    add(key)->mutable_float_list()->mutable_value()->Add(values.begin(), values.end());
  for (const auto& [key, values] : integers)
    add(key)->mutable_int64_list()->mutable_value()->Add(values.begin(), values.end());
  return message.SerializeAsString();
}

std::vector<double> Example::numbers(const std::string& key) const {
  if (const auto found = floats.find(key); found != floats.end()) return {found->second.begin(), found->second.end()};
  const auto found = integers.find(key);
  return found == integers.end() ? std::vector<double>()
                                 : std::vector<double>(found->second.begin(), found->second.end());
}

std::string Example::text(const std::string& key) const {
  const auto found = texts.find(key);
  return found == texts.end() || found->second.empty() ? std::string() : found->second[0];
}

}  // namespace fovea
