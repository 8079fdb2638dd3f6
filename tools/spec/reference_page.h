#pragma once

#include <string>

namespace fovea {

/// Markdown tables of every key of every network, from the declarations that the parser uses.
std::string spec_reference_page();

}  // namespace fovea
