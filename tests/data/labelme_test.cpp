#include <fovea/core/model/batch.h>
#include <fovea/data/formats/labelme.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

std::string labelme_shape(const char* label, const char* type, const char* points, const char* more = "") {
  return fmt::format(R"({{"label": "{}", "shape_type": "{}", "points": {}{}}})", label, type, points, more);
}

/// a.jpg is 100 x 80.
class LabelmeFiles : public testing::Test {
 protected:
  LabelmeFiles() { folder_.write("a.jpg", encoded(picture({100, 80}))); }

  void label(const char* name, const std::vector<std::string>& shapes,
             const std::string& more = R"("imagePath": "a.jpg")") const {
    folder_.write(name, fmt::format(R"({{"shapes": [{}], {}}})", fmt::join(shapes, ", "), more));
  }

  Records read(const char* task) const {
    LabelmeFormat format;
    format.choose_task(task);
    return format.read_or_throw({{.images = folder_.path(), .key = "dataset.train"}}, {}, std::nullopt);
  }

  TempFolder folder_;
};

TEST_F(LabelmeFiles, ShapesOfOneLabelAndGroupAreOneObject) {
  label(
      "a.json",
      {labelme_shape("cat", "polygon", "[[10, 10], [19, 10], [19, 19], [10, 19]]", R"(, "group_id": 0)"),
       labelme_shape("dog", "rectangle", "[[60.5, 70], [40, 50]]", R"(, "group_id": 0, "flags": {"difficult": true})"),
       labelme_shape("cat", "mask", "[[30, 5], [31, 5]]", R"(, "group_id": 0, "mask": "UDIgMiAxIDI1NSAwIDI1NSA=")"),
       labelme_shape("cat", "circle", "[[80, 20], [80, 30]]", R"(, "group_id": null)"),
       labelme_shape("__ignore__", "point", "[[50, 30]]")});
  const Records records = read("detection");
  EXPECT_EQ(records.classes.names(), (std::vector<std::string>{"cat", "dog"}));
  const std::vector<Object>& objects = records.items.at(0).truth->objects;
  ASSERT_EQ(objects.size(), 4);
  EXPECT_EQ(objects[0].box, (Box{10, 5, 32, 20}));
  EXPECT_EQ(objects[0].area, 101);
  EXPECT_EQ(objects[1].box, (Box{40, 50, 60.5, 70}));
  EXPECT_EQ(objects[1].role, Object::Role::difficult);
  EXPECT_EQ(objects[1].shape, nullptr);
  EXPECT_NEAR(objects[2].area, 3.14 * 10.5 * 10.5, 10);
  EXPECT_EQ(objects[3].label, any_class);
  EXPECT_EQ(read("instances").items[0].truth->objects[1].shape->runs.area(), 21 * 21);
}

TEST_F(LabelmeFiles, LaterRegionsCoverEarlierOnes) {
  label("a.json", {labelme_shape("road", "rectangle", "[[0, 40], [99, 79]]"),
                   labelme_shape("car", "rectangle", "[[10, 30], [19, 49]]"),
                   labelme_shape("_background_", "rectangle", "[[50, 70], [59, 79]]"),
                   labelme_shape("__ignore__", "rectangle", "[[0, 0], [9, 0]]")});
  const Records records = read("segmentation");
  EXPECT_EQ(records.classes.names(), (std::vector<std::string>{"_background_", "car", "road"}));
  const cv::Mat mask = records.items.at(0).read_mask();
  EXPECT_EQ(cv::countNonZero(mask == 1), 200);
  EXPECT_EQ(cv::countNonZero(mask == 2), 3800);
  EXPECT_EQ(cv::countNonZero(mask == ignored_pixel), 10);
}

TEST_F(LabelmeFiles, FlagsAreClassesAndAnImageMayBeEmbeddedOrRenamed) {
  label("a.json", {}, R"("imagePath": "..\\old.jpg", "flags": {"cat": true, "dog": true, "__ignore__": false})");
  label("b.json", {}, R"("imagePath": "a.jpg", "imageData": "UDIgMiAxIDI1NSAwIDI1NSA=", "flags": {"dog": true})");
  folder_.write("c.jpg", encoded(picture({10, 8})));
  const LogCapture log;
  const Records records = read("classification");
  ASSERT_EQ(records.items.size(), 2);
  EXPECT_EQ(records.items[0].label_set->labels, (std::vector<int64_t>{0, 1}));
  EXPECT_EQ(records.items[1].label_set->labels, std::vector<int64_t>{1});
  EXPECT_EQ(RecordDataset(records.items).get(1).image.size(), cv::Size(2, 1));
  EXPECT_MENTIONS(log.text(), "has no labelme file for 1 image: c.jpg; they are left out");
}

TEST_F(LabelmeFiles, FaultsAreNamedWithTheirShape) {
  label("a.json", {labelme_shape("cat", "point", "[[1, 1]]"), labelme_shape("cat", "cuboid", "[[1, 1]]")});
  EXPECT_FAILS(InputError, read("detection"), "a.json, shape 2: is a 'cuboid'");
  label("a.json", {labelme_shape("cat", "circle", "[[1, 1]]")});
  EXPECT_FAILS(InputError, read("detection"), "too few for a circle");
  label("a.json", {labelme_shape("cat", "point", "[[1, 1]]")}, R"("imageWidth": 80, "imageHeight": 100)");
  EXPECT_FAILS(InputError, read("segmentation"), "says 80 x 100");
}

}  // namespace

}  // namespace fovea::test
