#pragma once

#include <string>
#include <variant>

#include <fovea/core/spec/codecs.h>

namespace fovea {

/// A model on the Hugging Face Hub, written "owner/name" or "owner/name@revision".
struct HubName {
  std::string repository;
  std::string revision = "main";

  std::string text() const { return revision == "main" ? repository : repository + "@" + revision; }
};

using WeightsSource = std::variant<Path, HubName>;

/// A value is a Hugging Face name if it has that form, does not end as a weight file does, and is no existing path.
template <>
struct Codec<WeightsSource> {
  static std::string name() { return "path or Hugging Face name"; }
  static WeightsSource read(const Tree& tree, const std::string& key, Range range);
  static Tree write(const WeightsSource& source);
};

}  // namespace fovea
