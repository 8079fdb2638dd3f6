#pragma once

// What the names of a dataset's folders and files tell. Paths are relative to the dataset, which is ".".

#include <optional>
#include <string>

#include <fovea/data/dataset_options.h>

namespace fovea::discovery {

std::string folder_of(const std::string& path);
bool lies_in(const std::string& path, const std::string& folder);

/// By the last part of the path that names one.
std::optional<Split> split_named_in(const std::string& path);

/// How many words two paths share, as "site_a/images" and "labels/site_a" do.
int closeness(const std::string& one, const std::string& other);

/// Whether its kind of file keeps every value.
bool could_be_a_mask(const std::string& image);

/// Whether it lies where Ultralytics writes its results.
bool is_a_prediction(const std::string& path);

/// Whether it is named as a picture with the labels drawn on it, or as a small copy.
bool is_a_preview(const std::string& image);

/// By its own ending, or else by the nearest folder that says what it holds.
bool looks_like_a_mask(const std::string& image);

}  // namespace fovea::discovery
