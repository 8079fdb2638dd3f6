#pragma once

#include <fovea/core/base/tree.h>

namespace fovea {

/// Replaces each `${a.b}` by that key's value and each `${env:NAME}` by that variable. `$${` stands for `${` itself.
/// A reference that is a whole value may name a list or a map.
Tree resolve_references(const Tree& root);

/// The inverse for text that happens to contain `${`: `resolve_references` gives `tree` back.
Tree escape_references(Tree tree);

}  // namespace fovea
