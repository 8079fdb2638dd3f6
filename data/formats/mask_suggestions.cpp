#include <set>

#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/mask_census.h>
#include <fovea/data/formats/mask_coding.h>
#include <fovea/data/formats/masks.h>
#include <fovea/data/formats/name_table.h>

namespace fovea {

namespace {

/// Void lies between things: it is in nearly every mask and beside nearly every class, and yet covers little.
bool looks_like_void(MaskValue value, const std::vector<MaskPair>& pairs, size_t values) {
  double masks = 0;
  double area = 0;
  std::set<MaskValue> neighbours;
  double count = 0;
  for (size_t index = 0; index < pairs.size(); index += 1 + pairs.size() / 200, ++count) {
    const cv::Mat_<MaskValue> mask = read_mask_file(pairs[index].mask, is_colour(value));
    const double share = cv::countNonZero(mask == value) / static_cast<double>(mask.total());
    masks += share > 0 ? 1 : 0;
    area += share;
    for (const MaskValue* pixel = mask[0]; pixel + 1 < mask[0] + mask.total(); ++pixel) {
      if (pixel[0] == value && pixel[1] != value) neighbours.insert(pixel[1]);
    }
  }
  return values > 3 && masks > 0.9 * count && area < 0.15 * count &&
         static_cast<double>(neighbours.size()) > 0.8 * static_cast<double>(values - 1);
}

bool is_named_as_void(const std::string& name, size_t classes) {
  const std::string plain = lowercase(name);
  const bool is_unlabelled = plain == "unlabeled" || plain == "unlabelled" || plain == "undefined";
  // Beside one or two classes, that is what people call the background.
  return plain == "void" || plain == "ignore" || plain == "ignored" || (is_unlabelled && classes > 3);
}

MaskValue colour_of(const NamedClass& named) {
  const auto [red, green, blue] = named.colour.value();
  return packed_colour(red, green, blue);
}

bool suggest_colours_of(const std::vector<NamedClass>& table, const MaskCensus& colours, const std::string& origin,
                        SpecDraft& draft) {
  std::set<MaskValue> listed;
  Tree palette = Tree::map();
  Tree void_names = Tree::map();
  for (const NamedClass& named : table) {
    if (!named.colour || !listed.insert(colour_of(named)).second || palette.find(named.name) != nullptr) return false;
    palette.add(named.name, Tree::list_of(*named.colour));
    if (is_named_as_void(named.name, table.size()) && lowercase(named.name) != "ignore")
      void_names.add(named.name, "ignore");
  }
  const auto known = std::ranges::count_if(colours, [&](const auto& entry) { return listed.contains(entry.first); });
  if (2 * known <= std::min(std::ssize(colours), std::ssize(listed))) return false;
  // Pascal VOC's outlines, which no list of its classes has.
  if (const MaskValue outline = packed_colour(224, 224, 192);
      colours.contains(outline) && !listed.contains(outline) && palette.find("ignore") == nullptr)
    palette.add("ignore", Tree::list({224, 224, 192}));
  draft.set("dataset.palette", palette, "from " + origin);
  if (!void_names.keys().empty()) draft.set("dataset.class_map", void_names, "void is not learnt or scored");
  return true;
}

bool suggest_names_of(const std::vector<NamedClass>& table, const MaskCensus& values, const std::string& origin,
                      SpecDraft& draft) {
  const auto is_named = [&](const auto& entry) {
    return entry.first == 255 || std::ranges::count(table, entry.first, &NamedClass::number) > 0;
  };
  if (table.size() < 2 || !std::ranges::all_of(values, is_named)) return false;
  std::set<std::string> seen;
  Tree classes = Tree::list();
  Tree class_map = Tree::map();
  bool is_in_order = true;
  for (const NamedClass& named : table) {
    const bool is_void = is_named_as_void(named.name, table.size());
    is_in_order &= !is_void && named.number == std::ssize(classes.items());
    if (!is_void && seen.insert(lowercase(named.name)).second) classes.items().emplace_back(named.name);
    class_map.set(std::to_string(named.number), is_void ? "ignore" : named.name);
  }
  draft.set("dataset.classes", classes, "from " + origin);
  if (!is_in_order || seen.size() < table.size())
    draft.set("dataset.class_map", class_map, "what the masks' values mean");
  return true;
}

/// `colours` gives the census of the masks read as colours.
bool suggest_from_a_table(const DatasetOptions& options, const MaskCensus& census,
                          const std::function<MaskCensus()>& colours, SpecDraft& draft) {
  const Path folder = options.sources(Split::train).at(0).labels.value();
  for (const Path& path : names_files_near(folder, options.root.value_or(folder.parent_path()))) {
    const std::vector<NamedClass> table = read_name_table(path);
    const std::string name = path.filename();
    const bool has_colours = !table.empty() && table[0].colour;
    const bool has_palette = !read_mask_palette(census.begin()->second.mask).empty();
    const auto by_colour = [&] { return has_colours && suggest_colours_of(table, colours(), name, draft); };
    const auto by_value = [&] { return suggest_names_of(table, census, name, draft); };
    if (has_palette ? by_colour() || by_value() : by_value() || by_colour()) return true;
    log::warn("{} does not fit the masks' values, so its names are not used", path.string());
  }
  return false;
}

void suggest_palette(const std::vector<MaskPair>& pairs, const MaskCensus& census, SpecDraft& draft) {
  constexpr size_t most = 256;
  if (census.size() > most)
    throw InputError(fmt::format("the masks have {} colours, so they are no labels, or were smoothed", census.size()),
                     "resize masks only by nearest neighbour");
  for (int index = 0; const auto& entry : census) {
    const MaskValue colour = entry.first;
    const Tree channels = Tree::list({colour >> 16 & 255, colour >> 8 & 255, colour & 255});
    if (colour == packed_colour(0, 0, 0) && looks_like_void(colour, pairs, census.size())) {
      log::warn(
          "black looks like void in the masks, so it is ignored; if it is a class, give it a name in dataset.palette");
      draft.set("dataset.palette.ignore", channels,
                "it covers little, and yet borders nearly every class in nearly every mask");
      continue;
    }
    draft.set(fmt::format("dataset.palette.class{}", index), channels,
              index == 0 ? "rename these; the name 'ignore' makes a colour void" : "");
    ++index;
  }
}

/// Takes the value that it finds to be void out of `census`.
void suggest_void(const std::vector<MaskPair>& pairs, MaskCensus& census, SpecDraft& draft) {
  const MaskValue last = census.rbegin()->first;
  const MaskValue before = census.size() > 2 ? std::next(census.rbegin())->first : last;
  if (last > before + 100 && !are_spread_greys(before, census.size() - 1)) {
    draft.set("dataset.ignore_index", last, "it lies far from the other values, so it is taken for void");
    census.erase(last);
    return;
  }
  for (const MaskValue value : {last, census.begin()->first}) {
    if (!looks_like_void(value, pairs, census.size())) continue;
    log::warn("the mask value {} looks like void, so it is ignored; if it is a class, remove dataset.ignore_index",
              value);
    draft.set("dataset.ignore_index", value,
              "it looks like void: it covers little, and yet borders nearly every class in nearly every mask");
    census.erase(value);
    return;
  }
}

}  // namespace

void MasksFormat::suggest_spec(const DatasetOptions& options, SpecDraft& draft) const {
  if (!options.classes.empty()) return;  // the layout has brought them
  Problems told_later;
  const std::vector<MaskPair> pairs = pair_masks(options.sources(Split::train), options, masks, told_later);
  MaskCensus census = take_census(pairs, /*as_colours=*/false, told_later);
  if (census.empty()) return;
  // The other splits may have classes that the training split lacks.
  std::vector<MaskPair> others;
  for (const Split split : {Split::val, Split::test}) {
    try {
      std::ranges::copy(pair_masks(options.sources(split), options, masks, told_later), std::back_inserter(others));
    } catch (const InputError&) {
      continue;  // it is told when that split is read
    }
  }
  const auto colours = [&] {
    MaskCensus all = take_census(pairs, /*as_colours=*/true, told_later);
    all.merge(take_census(others, /*as_colours=*/true, told_later));
    return all;
  };
  if (suggest_from_a_table(options, census, colours, draft)) return;
  if (is_colour(census.rbegin()->first)) return suggest_palette(pairs, colours(), draft);
  const size_t trained_values = census.size();
  census.merge(take_census(others, /*as_colours=*/false, told_later));
  const bool has_untrained_values = census.size() > trained_values && !is_colour(census.rbegin()->first);
  suggest_void(pairs, census, draft);
  if (has_untrained_values) {
    Tree values = Tree::list();
    for (const auto& entry : census) values.items().emplace_back(entry.first);
    return draft.set("dataset.classes", values, "the masks' values, of which the training split lacks some");
  }

  draft.add_remark("dataset",
                   fmt::format("classes: [...]   # names for the values 0, 1, 2...; the masks have {} from {} to {}",
                               counted(census.size(), "value"), census.begin()->first, census.rbegin()->first));
}

}  // namespace fovea
