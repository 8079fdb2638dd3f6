#include <fovea/data/formats/label_writers.h>
#include <fovea/data/formats/name_table.h>
#include <fovea/data/formats/yolo.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

/// train/images has a.jpg and b.jpg, both 100 x 80, and b has no label file.
class YoloFiles : public testing::Test {
 protected:
  YoloFiles() {
    for (const char* name : {"train/images/a.jpg", "train/images/b.jpg"})
      folder_.write(name, encoded(picture({100, 80})));
    folder_.write("data.yaml", "train: ../train/images\nnames: [cat, dog]\n");
    folder_.write("train/labels/a.txt", "1 0.5 0.5 0.2 0.25");
  }

  std::string read(const Path& place = "data.yaml") {
    records_ = format_.read_or_throw({{.images = folder_ / place, .key = "dataset.train"}}, options_, std::nullopt);
    std::string text;
    for (const Record& record : records_.items) {
      text += record.image.stem().string() + ":";
      for (const Object& object : record.truth->objects) {
        const Box& box = object.box;
        text += fmt::format(" {} {:.4g} {:.4g} {:.4g} {:.4g};", records_.classes.name(object.label), box.left, box.top,
                            box.right, box.bottom);
      }
    }
    return text;
  }

  std::string lines(const std::string& text) {
    folder_.write("train/labels/a.txt", text);
    return read();
  }

  std::string with_yaml(const std::string& text) {
    folder_.write("data.yaml", text);
    return read();
  }

  const std::string one_dog_ = "a: dog 40 30 60 50;b:";
  TempFolder folder_;
  YoloFormat format_;
  DatasetOptions options_;
  Records records_;
};

TEST_F(YoloFiles, AnImageWithoutAFileIsBackgroundAndIsCounted) {
  const LogCapture log;
  EXPECT_EQ(read(), one_dog_);
  EXPECT_MENTIONS(log.text(), "has no .txt file for 1 image");
  EXPECT_EQ(read("train/images"), one_dog_);
  EXPECT_EQ(lines("\xEF\xBB\xBF"
                  "1.0\t.5  5e-1 0.2 0.25 \r\n\r\n"),
            one_dog_);
}

TEST_F(YoloFiles, StalePathsAndListsLeadToTheFilesBesideTheYaml) {
  EXPECT_EQ(with_yaml("path: /content/sets/pets\ntrain: train/images\nnames: {1: dog, 0: cat}\n"), one_dog_);
  EXPECT_EQ(with_yaml("train: C:\\Users\\x\\pets\\train\\images\\\nnc: 2\nnames: [cat, dog]\n"), one_dog_);
  folder_.write("val/images/a.jpg", encoded(picture({100, 80})));
  folder_.write("val/labels/a.txt", "0 0.5 0.5 1 1");
  folder_.write("train.txt", "./train/images/a.jpg\n/old/train/images/b.jpg\n");
  EXPECT_EQ(with_yaml("train: [train.txt]\nnames: [cat, dog]\n"), one_dog_);
  EXPECT_FAILS(InputError, with_yaml("train: ../training/images\nnames: [cat, dog]\n"), "data.yaml:1: train is");
  EXPECT_FAILS(InputError, with_yaml("train: train\nnc: 3\nnames: [cat, dog]\n"), "nc is 3, but there are 2 names");
}

TEST_F(YoloFiles, NamesComeFromAListOrTheSpecOrAreNumbers) {
  std::filesystem::remove(folder_ / "data.yaml");
  EXPECT_EQ(read("train/images"), "a: 1 40 30 60 50;b:");
  options_.classes = {"ant", "bee"};
  EXPECT_EQ(read("train/images"), "a: bee 40 30 60 50;b:");
  folder_.write("obj.names", "cat\r\ndog\r\n");
  EXPECT_EQ(read("train/images"), one_dog_);
  folder_.write("train/labels/classes.txt", "cow\nold horse\n");
  EXPECT_EQ(read("train/images"), "a: old horse 40 30 60 50;b:");
  folder_.write("train/labels/classes.txt", "0 cat\n1: dog\n");
  folder_.write("train/images/previews/a.jpg", encoded(picture({100, 80})));
  folder_.write("train/images/previews/b.jpg", encoded(picture({100, 80})));
  EXPECT_EQ(read("train/images"), one_dog_);
  folder_.write("train/labels/classes.txt", "a\nA\n");
  EXPECT_FAILS(InputError, read("train/images"), "would be one class");
}

TEST_F(YoloFiles, APolygonGivesItsBoxAndMask) {
  EXPECT_EQ(lines("0 0.1 0.25 0.5 0.25 0.5 0.75 0.1 0.75"), "a: cat 10 20 50 60;b:");
  EXPECT_EQ(records_.items[0].truth->objects[0].shape->mask(80, 100).area(), 1600);
}

TEST_F(YoloFiles, OtherKindsOfLinesAreRefusedByName) {
  EXPECT_FAILS(InputError, lines("0 0.7 0.7 0.2 0.2 0.65 0.65 2 0.75 0.75 1"), "a.txt:1: has keypoints");
  EXPECT_FAILS(InputError, lines("0 0.7 0.7 0.2 0.2 0.65 0.65 0.75 0.75"), "has keypoints");
  EXPECT_FAILS(InputError, with_yaml("train: train\nkpt_shape: [17, 3]\nnames: [cat]\n"), "keypoints");
  folder_.write("data.yaml", "train: train/images\nnames: [cat, dog]\n");
  EXPECT_FAILS(InputError, lines("0 0.5 0.5 0.2 0.2 0.9"), "sixth field");
  EXPECT_FAILS(InputError, lines("\n0 50 40 20 20"), "a.txt:2: has 50");
  EXPECT_FAILS(InputError, lines("0 0,5 0,5 0,2 0,2"), "'0,5'");
  EXPECT_FAILS(InputError, lines("2 0.5 0.5 0.2 0.2"), "has the class 2");
  EXPECT_FAILS(InputError, lines("0 0.1 0.1 0.5 0.6\n1 0.2 0.1 0.9 0.4"), "all fit as two corners");
  const std::string rotated = "0 0.5 0.25 0.7 0.5 0.5 0.75 0.3 0.5";
  EXPECT_FAILS(InputError, lines(rotated), "is a rotated box");
  format_.rotated_as_polygons = true;
  EXPECT_EQ(lines(rotated), "a: cat 30 20 70 60;b:");
}

TEST(NameTables, ALongNameMayRepeatItsWords) {
  const TempFolder folder;
  const std::string name = "a b c d e f g h i j k l m n o a b c";
  EXPECT_EQ(read_name_table(folder.write("labels.txt", "0 road\n1 " + name)).at(1).name, name);
  EXPECT_EQ(read_name_table(folder.write("labels.txt", "road 0\n" + name + " 1")).at(1).name, name);
}

TEST_F(YoloFiles, AMaskWithPartsAndHolesIsWrittenAsOnePolygonWithTheSamePixels) {
  cv::Mat pixels = cv::Mat::zeros(80, 100, CV_8U);
  cv::circle(pixels, {30, 40}, 20, 1, cv::FILLED);
  cv::circle(pixels, {30, 40}, 6, 0, cv::FILLED);
  pixels({70, 10, 20, 30}) = 1;
  const RunMask mask = RunMask::from_patch({0, 0, 100, 80, {pixels.begin<uchar>(), pixels.end<uchar>()}}, 80, 100);
  const LabelledObject object{.box = {9.6, 10, 90, 61}, .shape = std::make_shared<Shape>(Shape{.runs = mask})};
  write_yolo_labels({ClassTable({"cat"}), {{.declared_size = cv::Size(100, 80), .objects = {object}}}, {"a.jpg"}},
                    folder_ / "train/labels");
  EXPECT_EQ(read(), "a: cat 9.6 10 90 61;b:");
  const RunMask again = records_.items[0].truth->objects[0].shape->mask(80, 100);
  EXPECT_EQ(shared_area(again, mask), mask.area());
  EXPECT_EQ(again.area(), mask.area());
}

}  // namespace

}  // namespace fovea::test
