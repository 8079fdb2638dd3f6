#pragma once

#include <fovea/core/weights/hub_name.h>
#include <fovea/core/weights/transfer.h>

namespace fovea {

/// The weights of a Hugging Face model, from the cache that its Python libraries share, downloading them if they are
/// not there or are damaged. A cached revision keeps its commit, so a run never changes because the Hub did.
/// For sharded weights it is their index, which `read_weight_file` takes.
Path fetch_from_hub(const HubName& name);

Pretrained load_pretrained(const WeightsSource& source, const Key& key = {});

}  // namespace fovea
