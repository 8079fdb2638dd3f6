#include <fmt/ranges.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/data/formats/format.h>
#include <fovea/data/walk.h>
#include <fovea/models/networks.h>
#include <fovea/tools/init/dataset_layout.h>

namespace fovea {

namespace {

FileListing listing_of(const Path& root) { return walk(root, "the data's folder", /*follow_file_links=*/false); }

Tree dataset_section(const std::string& format, const FoundLayout& layout) {
  std::map<Split, std::vector<Tree>> splits;
  for (const FoundSource& found : layout.sources) {
    Tree& source = splits[found.split.value_or(Split::train)].emplace_back(Tree::map({}));
    if (!found.images.empty()) source.add("images", found.images);
    if (!found.labels.empty()) source.add("labels", found.labels);
    if (!found.list.empty()) source.add("list", found.list);
  }
  if (!splits.contains(Split::train)) {
    log::warn("found no training split, so the one named '{}' is trained on", name_of(splits.begin()->first));
    splits.emplace(Split::train, splits.extract(splits.begin()).mapped());
  }
  Tree dataset = Tree::map({{"format", format}});
  for (const auto& [split, sources] : splits)
    dataset.add(name_of(split), sources.size() == 1 ? sources[0] : Tree::list(sources));
  if (!splits.contains(Split::val)) dataset.add("val_fraction", 0.2);
  for (const std::string& key : layout.keys.keys()) dataset.set(key, layout.keys.at(key));
  return dataset;
}

}  // namespace

std::optional<std::string> first_network_for(const std::string& task, experimental::Preset preset) {
  std::optional<std::string> first;
  for (const std::string& name : networks().names()) {
    const std::shared_ptr<Network> network = networks().make(name);
    if (network->task() != task) continue;
    if (network->suits_preset(preset)) return name;
    first = first.value_or(name);
  }
  return first;
}

std::string network_for_layout(const Path& root, experimental::Preset preset) {
  const FileListing listing = listing_of(root);
  for (const std::string& name : formats().names_own_first()) {
    const std::shared_ptr<Format> format = formats().make(name);
    const std::string task = format->tasks().at(0);
    const std::optional<std::string> network = first_network_for(task, preset);
    if (network && !format->find_layout(listing, task).sources.empty()) return *network;
  }
  log::info("found no labels of a known format, so the network is {}", networks().names().front());
  return networks().names().front();
}

Tree recognize_layout(const Path& root, const std::string& task) {
  const FileListing listing = listing_of(root);
  std::vector<std::string> expected;
  for (const std::string& name : formats().names_own_first()) {
    const std::shared_ptr<Format> format = formats().make(name);
    if (std::ranges::count(format->tasks(), task) == 0) continue;
    const FoundLayout layout = format->find_layout(listing, task);
    if (!layout.sources.empty()) return dataset_section(name, layout);
    if (const std::string words = format->layout_in_words(task); !words.empty()) expected.push_back(words);
  }
  if (expected.empty())
    throw InputError(fmt::format("no layout of data is known for the task '{}'", task), "write its spec by hand");
  listing.require_images("the data's folder");
  throw InputError(
      fmt::format("{}: has no layout for {} that is recognised", root.string(), task),
      fmt::format("that is {}; for any other, start from a spec in configs/", fmt::join(expected, ", or ")));
}

}  // namespace fovea
