#include <set>

#include <fovea/core/base/json.h>
#include <fovea/core/base/log.h>
#include <fovea/core/io/yaml.h>
#include <fovea/core/spec/references.h>
#include <fovea/data/formats/mask_census.h>
#include <fovea/data/formats/mask_coding.h>
#include <fovea/data/formats/masks.h>
#include <fovea/models/networks.h>
#include <fovea/tools/init/dataset_layout.h>
#include <fovea/tools/workflows/init.h>
#include <fovea/tools/workflows/splits.h>

namespace fovea {
namespace {

double quantile(std::vector<double> values, double share) {
  const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

/// Up to 200, spread over all.
template <class Item>
std::vector<Item> some_of(const std::vector<Item>& items) {
  std::vector<Item> some;
  for (size_t index = 0; index < items.size(); index += 1 + items.size() / 200) some.push_back(items[index]);
  return some;
}

/// Void lies between things: it is in nearly every mask and beside nearly every class, and yet covers little.
bool looks_like_void(MaskValue value, const std::vector<MaskPair>& pairs, size_t values) {
  double masks = 0;
  double area = 0;
  std::set<MaskValue> neighbours;
  for (const MaskPair& pair : pairs) {
    const cv::Mat_<MaskValue> mask = read_mask_file(pair.mask, is_colour(value));
    const double share = cv::countNonZero(mask == value) / static_cast<double>(mask.total());
    masks += share > 0 ? 1 : 0;
    area += share;
    for (const MaskValue* pixel = mask[0]; pixel + 1 < mask[0] + mask.total(); ++pixel) {
      if (pixel[0] == value && pixel[1] != value) neighbours.insert(pixel[1]);
    }
  }
  const auto count = static_cast<double>(pairs.size());
  return values > 3 && masks > 0.9 * count && area < 0.15 * count &&
         static_cast<double>(neighbours.size()) > 0.8 * static_cast<double>(values - 1);
}

/// Five sizes in pixels, for maps with these strides. An anchor of under 2.5 cells overlaps few objects enough to match
/// them, so only the finest map has such ones.
std::vector<double> anchor_sizes(double least, double most, const std::vector<double>& strides) {
  std::vector<double> sizes{std::round(least)};
  for (size_t level = 1; level < 5; ++level) {
    const double evenly = least * std::pow(most / least, static_cast<double>(level) / 4);
    sizes.push_back(std::round(std::max(evenly, level < strides.size() ? 2.5 * strides[level] : 1.25 * sizes.back())));
  }
  return sizes;
}

/// Roboflow declares the parent of its categories as number 0, which no object has.
std::vector<std::string> classes_to_learn(const Records& train) {
  std::vector<std::string> names = train.classes.names();
  const auto has_the_first = [](const Record& record) {
    return !record.truth || std::ranges::count(record.truth->objects, 0, &Object::label) > 0;
  };
  if (train.classes.ids().at(0) == 0 && std::ranges::none_of(train.items, has_the_first)) names.erase(names.begin());
  return names;
}

/// Any .txt files beside images are taken for KITTI's, so YOLO's get here, and would fill a screen with their lines.
Records read_training_split(const Spec& spec) {
  try {
    return spec.format->read_or_throw(spec.dataset.sources(Split::train), spec.dataset, std::nullopt);
  } catch (const InputError& error) {
    if (describe(error).find("YOLO's format") == std::string::npos) throw;
    throw InputError(
        spec.dataset.root.value_or("").string() + ": has labels in YOLO's format, which Fovea does not read",
        "export them as COCO, Pascal VOC or KITTI");
  }
}

class SpecWriter {
 public:
  SpecWriter(const std::string& network, const Path& data)
      : network_(network),
        task_(networks().make(network)->task()),
        root_(weakly_canonical(absolute(data))),
        layout_(recognize_layout(data, task_)) {}

  std::string text() {
    add("dataset", "root", root_.string());
    for (const std::string& key : layout_.keys())
      add("dataset", key, layout_.at(key),
          key == "val_fraction" ? "there is no validation split, so this share is held out" : "");
    if (layout_.find("val_fraction") != nullptr)
      add("dataset", "val_by", "content", "the split survives renaming, and copies stay together");
    if (task_ == "segmentation") describe_masks();
    const Spec spec = read_so_far();
    const Records train = read_training_split(spec);
    spec.task->check_truth(train.items, "dataset.train");
    const std::vector<std::string> classes = classes_to_learn(train);
    if (task_ != "segmentation")
      add("dataset", "classes", Tree::list_of(classes), "as found; what is left out here is not learnt");

    add("model", "backbone", "resnet18", "resnet50, with its own weights, is stronger and slower");
    add("model", "pretrained", "timm/resnet18.a1_in1k", "ImageNet; downloaded at the first run");
    add("model", "inherit", true, "where pretrained is a Fovea checkpoint, unset keys come from it");
    const auto images = std::ssize(train.items);
    add("train", "epochs", std::clamp<int64_t>((task_ == "segmentation" ? 3600 : 2400) / images, 12, 30),
        fmt::format("for {}", counted(images, "image")));
    if (task_ == "classification") {
      add("model", "input_size", Tree::list({224, 224}), "height and width");
      add("train", "batch_size", std::clamp<int64_t>(images / 8, 2, 32));
    } else {
      task_ == "segmentation" ? fit_to_masks(train) : fit_to_boxes(train);
      for (const char* key : {"validate_every", "checkpoint_every"}) add("train", key, images < 1000 ? 3 : 1, "epochs");
    }
    log::info("{} in the format '{}', with {}: {}", counted(images, "image"), spec.dataset.format,
              counted(classes.size(), "class", "classes"), first_few(classes, 12));
    read_so_far();
    return "# Written by 'fovea init'. 'fovea check' draws the augmented samples, and 'fovea info --spec-keys' lists "
           "every key.\n" +
           joined();
  }

 private:
  /// In YAML's flow style, with quotes only where they may be needed.
  static std::string flow(const Tree& value) {
    std::vector<std::string> parts;
    for (size_t index = 0; index < value.items().size(); ++index)
      parts.push_back((value.is_map() ? value.keys()[index] + ": " : "") + flow(value.items()[index]));
    if (!value.is_scalar())
      return fmt::format("{}{}{}", value.is_map() ? '{' : '[', fmt::join(parts, ", "), value.is_map() ? '}' : ']');
    const auto is_plain = [](char letter) {
      return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '/' || letter == '.';
    };
    return std::ranges::all_of(value.text(), is_plain) && lowercase(value.text()) != "null" &&
                   (value.kind() == Tree::Kind::plain || !parse_number(value.text()))
               ? value.text()
               : to_json(escape_references(value));
  }

  void add(const std::string& section, const std::string& key, const Tree& value, const std::string& comment = {}) {
    sections_[section] += fmt::format("  {}: {}{}\n", key, flow(value), comment.empty() ? "" : "   # " + comment);
  }
  std::string joined() {
    return fmt::format("model:\n  type: {}\n{}dataset:\n{}train:\n{}", network_, sections_["model"],
                       sections_["dataset"], sections_["train"]);
  }
  Spec read_so_far() { return spec_from_tree(resolve_references(parse_yaml(joined(), {"the new spec"}))); }

  void describe_masks() {
    const Spec spec = read_so_far();
    Problems told_later;
    const std::vector<MaskPair> pairs = pair_masks(spec.dataset.sources(Split::train), spec.dataset, {}, told_later);
    MaskCensus census = take_census(pairs, /*as_colours=*/false, told_later);
    if (census.empty()) return;
    if (is_colour(census.rbegin()->first)) return describe_colours(take_census(pairs, /*as_colours=*/true, told_later));
    const MaskValue last = census.rbegin()->first;
    const MaskValue before = census.size() > 2 ? std::next(census.rbegin())->first : last;
    if (last > before + 100 && !are_spread_greys(before, census.size() - 1)) {
      add("dataset", "ignore_index", last, "it lies far from the other values, so it is taken for void");
      census.erase(last);
    } else {
      for (const MaskValue value : {last, census.begin()->first}) {
        if (!looks_like_void(value, some_of(pairs), census.size())) continue;
        log::warn("the mask value {} looks like void; if it is, turn on dataset.ignore_index in the spec", value);
        sections_["dataset"] += fmt::format(
            "  # ignore_index: {}   # looks like void: it covers little, and yet borders nearly every class in nearly "
            "every mask\n",
            value);
        break;
      }
    }
    sections_["dataset"] +=
        fmt::format("  # classes: [...]   # names for the values 0, 1, 2...; the masks have {} from {} to {}\n",
                    counted(census.size(), "value"), census.begin()->first, census.rbegin()->first);
  }

  void describe_colours(const MaskCensus& census) {
    constexpr size_t most = 256;
    if (census.size() > most)
      throw InputError(fmt::format("the masks have {} colours, so they are no labels, or were smoothed", census.size()),
                       "resize masks only by nearest neighbour");
    sections_["dataset"] += "  palette:   # rename these; the name 'ignore' makes a colour void\n";
    for (int index = 0; const auto& entry : census)
      sections_["dataset"] += fmt::format("    class{}: {}\n", index++, mask_value_text(entry.first));
  }

  static cv::Size2d usual_size(const Records& train) {
    std::vector<double> widths;
    std::vector<double> heights;
    for (const Record& record : some_of(train.items)) {
      const cv::Size size = record.truth ? cv::Size(record.truth->width, record.truth->height) : upright_size(record);
      widths.push_back(size.width);
      heights.push_back(size.height);
    }
    return {quantile(widths, 0.5), quantile(heights, 0.5)};
  }

  cv::Size2d choose_input(cv::Size2d wanted, int multiple, const std::string& why) {
    const auto rounded = [&](double side) { return std::max(64.0, multiple * std::round(side / multiple)); };
    add("model", "input_size", Tree::list({rounded(wanted.height), rounded(wanted.width)}), "height and width; " + why);
    return {rounded(wanted.width), rounded(wanted.height)};
  }

  void fit_to_masks(const Records& train) {
    const cv::Size2d usual = usual_size(train);
    const cv::Size2d input =
        choose_input(usual * std::min(1.0, 512 / std::sqrt(usual.area())), 8, "in the images' proportions");
    if (input.area() > 300 * 300)
      add("dataset", "augment",
          Tree::map({{"crop_size", Tree::list({std::min(input.height, 224.0), std::min(input.width, 224.0)})},
                     {"scale", Tree::list({0.75, 1.5})}}),
          "training sees parts of the images");
    add("train", "optimizer", Tree::map({{"lr", 0.0005}, {"weight_decay", 0.01}}));
  }

  void fit_to_boxes(const Records& train) {
    std::vector<double> sides;  // as shares of their images' mean side
    std::vector<double> ratios;
    for (const Record& record : train.items) {
      for (const Object& object : record.truth->objects) {
        if (object.role != Object::Role::wanted || object.box.is_empty()) continue;
        sides.push_back(std::sqrt(object.box.area() / record.truth->width / record.truth->height));
        ratios.push_back(std::max(object.box.width() / object.box.height(), object.box.height() / object.box.width()));
      }
    }
    if (sides.empty()) throw InputError(root_.string() + ": has no object that is not ignored");
    const bool is_small = train.items.size() < 2000;
    const cv::Size2d usual = usual_size(train);
    const double mean_side =
        std::min(std::sqrt(usual.area()), std::clamp(16 / quantile(sides, 0.05), 280.0, is_small ? 384.0 : 640.0));
    const cv::Size2d input =
        choose_input(usual * (mean_side / std::sqrt(usual.area())), 16, "raise them if small objects are missed");

    const double least = std::max(quantile(sides, 0.02) * mean_side, 12.0);
    const double most = std::max(1.2 * quantile(sides, 0.995) * mean_side, 4 * least);
    if (network_ == "ssd") {
      std::vector<double> scales = anchor_sizes(least, most, {8, 16, 32, 64});
      for (double& scale : scales) scale = std::round(100 * scale / std::min(input.width, input.height)) / 100;
      const Tree shapes = quantile(ratios, 0.9) > 2.2 ? Tree::list({2, 3}) : Tree::list({Tree(2)});
      add("model", "anchors", Tree::map({{"scales", Tree::list_of(scales)}, {"ratios", Tree::list({shapes})}}),
          "fitted to the boxes");
    } else if (network_.ends_with("_rcnn")) {
      Tree rpn = Tree::map({{"anchor_sizes", Tree::list_of(anchor_sizes(least, most, {4, 8, 16, 32, 64}))}});
      if (is_small) use_narrow_heads(rpn);
      add("model", "rpn", rpn, "the anchors are fitted to the boxes");
    }
    if (network_ != "detectnet" && is_small)
      add("train", "optimizer", Tree::map({{"lr", network_ == "mask_rcnn" ? 0.0004 : 0.001}}));
  }

  void use_narrow_heads(Tree& rpn) {
    rpn.add("candidates", 500);
    rpn.add("proposals", Tree::list({500, 300}));
    add("model", "fpn", Tree::map({{"width", 64}}),
        "narrow, like the heads, for a small dataset; without these keys they have the published sizes");
    add("model", "box_head",
        Tree::map({{"hidden", Tree::list({256, 256})}, {"samples", network_ == "mask_rcnn" ? 128 : 256}}));
    if (network_ == "mask_rcnn") add("model", "mask_head", Tree::map({{"convolutions", Tree::list({64, 64, 64, 64})}}));
  }

  std::string network_;
  std::string task_;
  Path root_;
  Tree layout_;
  std::map<std::string, std::string> sections_;
};

}  // namespace

std::string initial_spec(const std::string& network, const Path& data) { return SpecWriter(network, data).text(); }

}  // namespace fovea
