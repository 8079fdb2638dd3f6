#pragma once

#include <fovea/core/weights/hub_name.h>
#include <fovea/core/weights/transfer.h>

namespace fovea {

/// The weights of a Hugging Face model, from the cache that its Python libraries share, downloading them if they are
/// not there. A cached revision is used as it is, so a run never changes because the Hub did.
Path fetch_from_hub(const HubName& name);

Pretrained load_pretrained(const WeightsSource& source, const Key& key = {});

}  // namespace fovea
