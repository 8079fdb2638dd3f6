#pragma once

#include <fovea/core/device/cuda_facts.h>
#include <fovea/core/spec/spec_draft.h>
#include <fovea/models/network.h>

namespace fovea {

/// Remembers that a run of this network has finished under CUDA graphs on this kind of GPU.
void note_working_graphs(const Network& network, at::Device device);

/// Turns graphs on where that is so for the machine's only GPU. Several GPUs mean several ranks, which graphs lack.
void suggest_graphs(const Network& network, const CudaFacts& facts, SpecDraft& draft);

}  // namespace fovea
