#pragma once

#include <string_view>

#include <fovea/tools/tao/field.h>

namespace fovea::tao {

/// Protobuf's text format, read without a schema so that older and newer fields stay visible. Throws InputError with
/// the line.
Field parse_prototext(std::string_view text, const Place& origin);

/// Whether the text has a section such as `model_config {`, as TAO's protobuf specs have and YAML has not.
bool is_prototext(std::string_view text);

}  // namespace fovea::tao
