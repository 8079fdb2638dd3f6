#pragma once

#include <fovea/core/model/data_summary.h>
#include <fovea/core/spec/spec_draft.h>
#include <fovea/data/dataset.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {

// What `init` makes of unusual data.

/// Where the images have other than one class each.
void suggest_multi_label(const Records& train, SpecDraft& draft);

/// Where 8-bit RGB would lose something of the images. Call it after the task's suggestions.
void suggest_bands(const Records& train, SpecDraft& draft);

/// Pretrained filters that are spread over other than three bands add those up, and must learn to tell them apart.
/// `spec` is what `draft` reads as.
void suggest_rate_of_first_filters(const Spec& spec, const ClassTable& classes, SpecDraft& draft);

/// Where resizing would leave the objects a few pixels wide. Returns the summary of the tiles then, and else `whole`.
DataSummary suggest_tiles(const DataSummary& whole, SpecDraft& draft);

/// Where some classes are rare.
void suggest_sampling(const Records& train, const Network& network, SpecDraft& draft);

/// Reads the splits as `check` would. One that cannot serve at all leaves the draft, with a warning. Throws InputError
/// for the problems of single samples, but for those of the test split.
void settle_splits(const Spec& spec, Records train, SpecDraft& draft);

/// `dataset.val_fraction`, and how it chooses.
void suggest_holding_out(SpecDraft& draft);

}  // namespace fovea
