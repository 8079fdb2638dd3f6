#pragma once

#include <optional>

#include <fovea/core/base/files.h>
#include <fovea/core/base/tree.h>
#include <fovea/core/spec/spec_draft.h>
#include <fovea/data/walk.h>

namespace fovea {

/// The files that `init` may take for data.
struct DataFiles {
  FileListing listing;               ///< without previews
  std::optional<std::string> masks;  ///< the folder of labels that the user has named, where it holds masks
  bool names_a_file = false;         ///< whether the user has named a file of labels
};

/// Those below `root`; of the images only those below `images`, and of the labels only `labels`, where given.
DataFiles list_data(const Path& root, const std::optional<Path>& images = {}, const std::optional<Path>& labels = {});

/// The `format` and the splits of a spec's `dataset` section, with paths relative to the listing's root, for data of
/// the task of that name. Without a validation split it has `val_fraction`. Throws InputError, with the layouts that it
/// knows.
Tree recognize_layout(const DataFiles& files, const std::string& task);
inline Tree recognize_layout(const Path& root, const std::string& task) {
  return recognize_layout(list_data(root), task);
}

/// The first network of the table that is for that task and suits `preset`, or else the first for the task.
std::optional<std::string> first_network_for(const std::string& task, experimental::Preset preset = {});

/// Such a network for the first format that finds its data there.
std::string network_for_layout(const DataFiles& files, experimental::Preset preset);

}  // namespace fovea
