#pragma once

#include <fovea/tools/spec/spec.h>

namespace fovea {

/// Whether a key under `model` changes only what is made of the network's outputs.
bool steers_only_decoding(const Network& network, const std::string& key);

/// With `model.inherit`, gives the keys that `spec` leaves unset their values in a checkpoint's resolved `model`
/// section, and returns those keys.
std::vector<std::string> inherit_unset_keys(Spec& spec, const Tree& model_section);

/// For the start of a fine-tuning: inherits, and warns of each key in which the spec still differs from the checkpoint.
void fit_spec_to_pretrained(Spec& spec, const Pretrained& pretrained);

/// Whether `key`, which starts with "model.", is one that `model.inherit` may fill in for this spec.
bool is_inherited(const Spec& spec, const std::string& key);

}  // namespace fovea
