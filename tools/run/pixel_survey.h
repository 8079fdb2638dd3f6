#pragma once

#include <fovea/data/dataset.h>
#include <fovea/data/image/band_survey.h>
#include <fovea/data/problems.h>
#include <fovea/models/model_options.h>

namespace fovea {

/// What the network does not get to see of an image that has been through `read_bands`.
std::optional<PixelLoss> loss_of(const Image& image, const InputFormat& input);

/// Decodes the whole image as the model takes it. Throws InputError.
void require_decodable(const Image& image, const ModelOptions& model);

/// Looks at up to `most` images, spread over the dataset. Losses are warnings, and a lacking band is an error.
void survey_pixels(const Dataset& dataset, const InputFormat& input, size_t most, Problems& found);

/// The same on a few images, with a logged warning for each kind of loss. Throws InputError for a lacking band.
void warn_of_lost_pixels(const Dataset& dataset, const InputFormat& input);

}  // namespace fovea
