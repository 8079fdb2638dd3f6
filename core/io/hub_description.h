#pragma once

#include <optional>
#include <string>

#include <fovea/core/base/tree.h>
#include <fovea/core/weights/hub_name.h>

namespace fovea {

/// One of a model's JSON files, such as config.json, through the same cache as its weights. Nothing where the model has
/// no such file. `in_passing` asks the Hub only once and briefly.
std::optional<Tree> fetch_description(const HubName& name, const std::string& file_name, bool in_passing = false);

}  // namespace fovea
