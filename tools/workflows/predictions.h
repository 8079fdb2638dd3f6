#pragma once

#include <fovea/core/metrics/evaluator.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {

/// Scores a COCO results file on a split of the spec's data, and writes evaluate/metrics.json. It needs no model, and
/// no image whose size the labels give. Masks are scored where every result has one.
Metrics evaluate_predictions(const Spec& spec, const Path& results, Split split,
                             const std::optional<Path>& output = std::nullopt);

/// The id that the spec's COCO files give each of their images, by its canonical path. Empty for other formats, and
/// without the files that are not there.
std::map<Path, int64_t> coco_image_ids(const Spec& spec, std::map<int64_t, std::string>* text_ids = nullptr);

}  // namespace fovea
