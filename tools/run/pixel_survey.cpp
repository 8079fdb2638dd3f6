#include <fovea/core/base/log.h>
#include <fovea/core/base/parallel.h>
#include <fovea/data/transforms/geometry.h>
#include <fovea/tools/run/pixel_survey.h>

namespace fovea {

std::optional<PixelLoss> loss_of(const Image& image, const InputFormat& input) {
  try {
    return image.may_hide_something() ? loss_in_reading(*image.raw(), input.bands) : std::nullopt;
  } catch (const InputError& error) {
    return PixelLoss{.kind = "images that can be read only in part",
                     .what = fmt::format("can be read only in part ({})", error.what()),
                     .hint = error.hint()};
  }
}

void require_decodable(const Image& image, const ModelOptions& model) {
  const bool may_inherit_bands = model.inherit && model.pretrained && std::holds_alternative<Path>(*model.pretrained);
  if (!model.bands.empty()) {
    image.with_bands(model.scaled_bands());
  } else if (may_inherit_bands && image.may_hide_something()) {
    image.raw();
  } else {
    image.resample(image.size());
  }
}

void survey_pixels(const Dataset& dataset, const InputFormat& input, size_t most, Problems& found) {
  std::vector<std::pair<Path, std::optional<PixelLoss>>> losses(std::min(most, dataset.size()));
  const auto look = [&](size_t place) {
    Sample sample;
    try {
      sample = dataset.get(place * dataset.size() / losses.size());
      losses[place] = {sample.info.path, input.bands.empty() ? loss_of(sample.image, input) : std::nullopt};
    } catch (const InputError&) {
      return;  // damage is told where the image is used
    }
    if (input.bands.empty()) return;
    found.attempt("images without the model's bands", sample.info.path,
                  [&] { losses[place].second = loss_of(experimental::read_bands(sample, input).image, input); });
  };
  for_each_on_threads(losses.size(), look, "looking at pixels");
  for (const auto& [path, loss] : losses) {
    if (loss) found.warn(loss->kind, fmt::format("{}: {}", path.string(), loss->what), loss->hint);
  }
}

void warn_of_lost_pixels(const Dataset& dataset, const InputFormat& input) {
  constexpr size_t most = 8;
  Problems found;
  survey_pixels(dataset, input, most, found);
  found.raise();
  std::set<std::string> told;
  for (const Problem& problem : found.warnings()) {
    if (told.insert(problem.kind).second)
      log::warn("{}; 'fovea check' lists all such images\n  hint: {}", problem.message, problem.hint);
  }
}

}  // namespace fovea
