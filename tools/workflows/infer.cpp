#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <fovea/core/base/host.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/log.h>
#include <fovea/data/formats/source_images.h>
#include <fovea/data/walk.h>
#include <fovea/tools/workflows/infer.h>

namespace fovea {
namespace {

namespace fs = std::filesystem;

constexpr std::array written_folders{"overlays", "masks"};

bool lies_in(const Path& path, const Path& folder) {
  const Path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

Listing list_inputs(const InferOptions& options) {
  if (options.input.empty() || options.output.empty()) throw InputError("-i and -o must not be empty");
  const Path input = fs::weakly_canonical(fs::absolute(options.input));
  const Path output = fs::weakly_canonical(fs::absolute(options.output));
  const auto is_written = [&](const Path& path) {
    return std::ranges::any_of(written_folders, [&](const char* name) { return lies_in(path, output / name); });
  };
  if (input == output || is_written(input)) {
    throw InputError(
        fmt::format("the results in {} could overwrite files of {}", options.output.string(), options.input.string()),
        "choose a folder of their own with -o");
  }
  if (fs::is_regular_file(input)) return {options.input.parent_path(), {options.input.filename()}};
  if (!fs::exists(input)) throw InputError(fmt::format("-i is {}, which does not exist", options.input.string()));
  Listing listing = walk(options.input, "-i", options.follow_file_links);
  std::erase_if(listing.images, [&](const std::string& name) { return is_written(input / name); });
  listing.require_images("-i");
  return listing;
}

/// A dataset's own masks often lie in a folder called "masks", so only a folder that `infer` has marked is written
/// over.
void claim_output(const Path& output) {
  const Path marker = output / ".fovea-infer";
  if (fs::exists(marker)) return;
  for (const char* name : {"overlays", "masks", "predictions.json"}) {
    if (!fs::exists(output / name) || fs::is_empty(output / name)) continue;
    throw InputError(fmt::format("{} exists, and 'fovea infer' did not write it", (output / name).string()),
                     "choose a new folder with -o");
  }
  write_file(marker, "");
}

/// Decodes each image whole, for its overlay and so that a damaged one fails here, where it can be set aside.
class InputImages : public Dataset {
 public:
  explicit InputImages(Listing listing) : listing_(std::move(listing)) {
    for (const std::string& image : listing_.images) {
      ++claims_[image];
      ++claims_[without_extension(image)];
    }
  }

  /// The name without its extension, unless another image's results could be called that too.
  std::string stem(const std::string& image) const {
    return claims_.at(without_extension(image)) == 1 ? without_extension(image) : image;
  }

  size_t size() const override { return listing_.images.size(); }
  const std::string& name(size_t index) const { return listing_.images[index]; }

  Sample get(size_t index) const override {
    try {
      Sample sample = open_sample(listing_.root / name(index));
      // A copy, so that the model's input is decoded exactly as it is in evaluation.
      Outcome outcome{Image(sample.image).pixels()};
      const std::scoped_lock lock(mutex_);
      outcomes_[index] = std::move(outcome);
      return sample;
    } catch (const InputError& error) {
      const std::scoped_lock lock(mutex_);
      outcomes_[index] = {.problem = error.what()};
      return {Image(cv::Mat::zeros(1, 1, CV_8UC3)), {.height = 1, .width = 1}};
    }
  }

  struct Outcome {
    cv::Mat original;
    std::string problem;
  };

  Outcome take(size_t index) {
    const std::scoped_lock lock(mutex_);
    return std::move(outcomes_.extract(index).mapped());
  }

 private:
  Listing listing_;
  std::map<std::string, int> claims_;
  mutable std::mutex mutex_;
  mutable std::map<size_t, Outcome> outcomes_;
};

}  // namespace

void infer(const LoadedModel& model, const InferOptions& options, const InferCallback& on_result) {
  const auto images = std::make_shared<InputImages>(list_inputs(options));
  claim_output(options.output);
  const ClassTable& classes = model.card.classes;
  const auto task = tasks().make(model.network->task());
  const auto decoder = model.network->make_decoder(classes);
  const InputFormat input = model.network->options.input_format();
  Loader loader(images, task->evaluation_pipeline(input),
                sequential_plan(images->size(), input.batch_size_for(options.batch_size)),
                {.workers = (available_cpus() + 1) / 2, .prefetch = 2});

  Tree entries = Tree::list();
  size_t unreadable = 0;
  while (const std::optional<Batch> batch = loader.next()) {
    for (const Result& result : decoder->run(*model.predictor, *batch)) {
      const std::string& name = images->name(entries.items().size());
      auto [original, problem] = images->take(entries.items().size());
      Tree& entry = entries.items().emplace_back(Tree::map({{"image", name}}));
      if (!problem.empty()) {
        log::warn("{}", problem);
        entry.add("error", problem);
        ++unreadable;
        continue;
      }
      for (const Tree& found :
           {task->describe(result, classes), task->write_files(result, classes, options.output, images->stem(name))}) {
        for (const std::string& key : found.keys()) entry.add(key, found.at(key));
      }
      if (options.overlays) {
        task->draw(result, classes, original);
        write_image(options.output / "overlays" / (images->stem(name) + ".jpg"), original);
      }
      if (on_result) on_result(name, task->summarize(result, classes));
    }
  }
  write_file(options.output / "predictions.json", to_pretty_json(entries));
  log::info("wrote the results of {} to {}", counted(images->size() - unreadable, "image"), options.output.string());
  if (unreadable > 0) {
    throw InputError(fmt::format("{} of {} could not be read", unreadable, counted(images->size(), "image")),
                     "they are named above, and have an \"error\" in predictions.json");
  }
}

}  // namespace fovea
