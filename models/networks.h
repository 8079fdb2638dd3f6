#pragma once

#include <fovea/core/base/registry.h>
#include <fovea/models/network.h>

namespace fovea {

/// The table of networks, by `model.type`. A program adds its own before it reads a spec.
Registry<Network>& networks();

/// The network that a spec's `model` section names, with its default options.
std::shared_ptr<Network> network_named_in(const Tree& model_section);

/// The network that a spec's `model` section describes.
std::shared_ptr<Network> read_network(const Tree& model_section);

/// The resolved `model` section, which `read_network` reads back.
Tree write_network(Network& network);

}  // namespace fovea
