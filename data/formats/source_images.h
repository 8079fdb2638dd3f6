#pragma once

#include <fovea/data/dataset_options.h>
#include <fovea/data/problems.h>
#include <fovea/data/walk.h>

namespace fovea {

/// The images of `source`, relative to its folder and sorted: all of them, or those that its list names. A line of
/// the list is a path or a name, with or without its extension. A line that fits no image or several is a problem.
/// Throws InputError where there is no image at all.
/// `stems`, if given, gets how many of the folder's images have each stem, listed or not.
std::vector<std::string> images_of(const Source& source, const DatasetOptions& options, Problems& problems,
                                   std::map<std::string, int>* stems = nullptr);

/// Those of the listing's images that the file `list` names, sorted.
std::vector<std::string> listed_images(const Path& list, const FileListing& listing, Problems& problems);

/// "a/b.c.jpg" gives "a/b.c".
std::string without_extension(const std::string& name);

}  // namespace fovea
