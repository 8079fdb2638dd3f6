#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

namespace fovea::libtorch {

/// While one lives, this thread's operators keep their arguments' types. Unlike AutocastScope, it leaves autocast's
/// cached weights alone.
class WithoutAutocast {
  c10::impl::ExcludeDispatchKeyGuard excluded_{c10::autocast_dispatch_keyset};
};

}  // namespace fovea::libtorch
