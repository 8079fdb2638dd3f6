#pragma once

#include <fovea/core/spec/spec_draft.h>

namespace fovea {

/// The draft as YAML with its comments. Keys come in the order that they have in `resolved`, the spec that it reads as.
std::string draft_text(const SpecDraft& draft, const Tree& resolved);

}  // namespace fovea
