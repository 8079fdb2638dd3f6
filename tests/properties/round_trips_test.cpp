#include <fovea/core/base/json.h>
#include <fovea/core/base/text.h>
#include <fovea/core/objects/run_mask.h>
#include <fovea/core/weights/checkpoint.h>
#include <fovea/data/formats/coco.h>
#include <fovea/data/formats/kitti.h>
#include <fovea/data/formats/voc.h>
#include <fovea/models/networks.h>
#include <fovea/tests/properties/property.h>
#include <fovea/tests/support/support.h>
#include <fovea/tools/run/read_spec.h>
#include <fovea/tools/spec/spec.h>

namespace fovea::test {

namespace {

RC_GTEST_PROP(RoundTrip, RunMasksKeepTheirPixels, ()) {
  MaskPatch whole{.width = any_integer(1, 20), .height = any_integer(1, 20)};
  whole.pixels =
      *rc::gen::container<std::vector<uint8_t>>(whole.width * whole.height, rc::gen::element<uint8_t>(0, 0, 1));
  const RunMask mask = RunMask::from_patch(whole, whole.height, whole.width);
  RC_ASSERT(RunMask::from_text(mask.to_text(), whole.height, whole.width) == mask);
  const MaskPatch patch = mask.to_patch();
  std::vector<uint8_t> back(whole.pixels.size());
  for (int index = 0; index < std::ssize(patch.pixels); ++index)
    back[(patch.top + index / patch.width) * whole.width + patch.left + index % patch.width] =
        patch.pixels[index] != 0 ? 1 : 0;
  RC_ASSERT(back == whole.pixels);
}

RC_GTEST_PROP(RoundTrip, CheckpointsKeepEverythingAndNoChangedByteGoesUnnoticed, ()) {
  const TempFolder folder;
  Checkpoint saved{{Tree::map({{"note", any_name()}}), ClassTable({any_name()})}};
  for (int count = any_integer(1, 3); count > 0; --count) {
    const auto shape = *rc::gen::container<std::vector<int64_t>>(any_integer(0, 4), rc::gen::inRange<int64_t>(0, 4));
    saved.weights[fmt::format("w{}", count)] =
        at::randint(100, shape).to(*rc::gen::element(at::kFloat, at::kHalf, at::kDouble, at::kLong, at::kBFloat16));
  }
  write_checkpoint(saved, folder / "a");
  const auto is_the_same = [&](const Checkpoint& read) {
    return read.card.to_metadata() == saved.card.to_metadata() &&
           std::ranges::equal(read.weights, saved.weights, [](const auto& first, const auto& second) {
             return first.first == second.first && first.second.dtype() == second.second.dtype() &&
                    first.second.equal(second.second);
           });
  };
  RC_ASSERT(is_the_same(read_checkpoint(folder / "a")));

  std::string bytes = read_file(folder / "a");
  char& changed = bytes[any_integer(0, static_cast<int>(bytes.size()) - 1)];
  changed = static_cast<char>(changed ^ 1 << any_integer(0, 7));
  try {
    RC_ASSERT(is_the_same(read_checkpoint(folder.write("b", bytes))));  // as where the byte was padding
  } catch (const InputError& error) {
    RC_ASSERT(mentions(error.what(), (folder / "b").string()));
  }
}

RC_GTEST_PROP(RoundTrip, SpecsKeepTheirValues, ()) {
  const TempFolder folder;
  Spec spec = spec_from_tree(Tree::map({{"model", Tree::map({{"type", *rc::gen::elementOf(networks().names())}})}}));
  spec.results_dir = "/runs/a" + any_name() + "z";
  spec.results_dir = spec.results_dir.lexically_normal();
  spec.seed = *rc::gen::arbitrary<int64_t>();
  spec.dataset.classes = {any_name(), any_name()};
  spec.dataset.class_map = {{any_name(), any_name()}};
  spec.train.optimizer.lr = std::pow(10, -9 * any_share());
  const Spec read = read_spec(folder.write("spec.yaml", spec_to_yaml(spec)));
  RC_ASSERT(to_json(read.to_tree()) == to_json(spec.to_tree()));
  RC_ASSERT(read.train.optimizer.lr == spec.train.optimizer.lr);
}

RC_GTEST_PROP(RoundTrip, EveryBoxFormatKeepsNamesAndBoxes, ()) {
  const TempFolder folder;
  write_image(folder / "images/a.png", cv::Mat::zeros(60, 80, CV_8UC3));
  const ClassTable classes({any_name()});
  std::string escaped;
  for (const char letter : classes.name(0))
    escaped += letter == '<' ? "&lt;" : letter == '&' ? "&amp;" : std::string(1, letter);
  std::vector<Detection> objects(any_integer(1, 5));
  std::string voc = "<annotation>";
  Tree annotations = Tree::list();
  for (Detection& object : objects) {
    Box& box = object.box = {1.0 * any_integer(0, 70), 1.0 * any_integer(0, 50)};
    box.right = box.left + any_integer(2, 10);
    box.bottom = box.top + any_integer(2, 10);
    voc += fmt::format(
        "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>",
        escaped, box.left + 1, box.top + 1, box.right, box.bottom);
    annotations.items().push_back(Tree::map(
        {{"image_id", 1}, {"category_id", 4}, {"bbox", Tree::list({box.left, box.top, box.width(), box.height()})}}));
  }
  folder.write("kitti/a.txt", to_kitti(objects, classes));
  folder.write("voc/a.xml", voc + "</annotation>");
  folder.write("coco",
               to_json(Tree::map({{"images", Tree::list({Tree::map({{"id", 1}, {"file_name", "a.png"}})})},
                                  {"categories", Tree::list({Tree::map({{"id", 4}, {"name", classes.name(0)}})})},
                                  {"annotations", annotations}})));
  for (const char* format : {"kitti", "voc", "coco"}) {
    const Records records = formats().make(format)->read_or_throw(
        {{folder / "images", folder / format, {}, {}, "dataset.val"}}, {}, classes);
    RC_ASSERT(std::ranges::equal(records.items.at(0).truth->objects, objects, {}, &Object::box, &Detection::box));
  }
}

}  // namespace

}  // namespace fovea::test
