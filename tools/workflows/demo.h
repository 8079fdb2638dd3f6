#pragma once

#include <string>
#include <vector>

#include <fovea/core/base/files.h>

namespace fovea {

struct Demo {
  Path spec;
  Path unseen_images;
};

/// Writes a synthetic dataset and a spec that trains `network` on it in about a minute, into `folder`/synthetic. The
/// run's results go to `folder`.
Demo prepare_demo(const std::string& network, const Path& folder);

}  // namespace fovea
