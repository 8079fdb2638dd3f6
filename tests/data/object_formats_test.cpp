#include <fovea/core/base/json.h>
#include <fovea/data/formats/coco.h>
#include <fovea/data/formats/instance_masks.h>
#include <fovea/data/formats/kitti.h>
#include <fovea/data/formats/tfrecord_schemas.h>
#include <fovea/data/formats/voc.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {

namespace {

std::string kitti_line(const std::string& name, const std::string& box, const std::string& state = "0 0") {
  return fmt::format("{} {} -1 {} 0 0 0 0 0 0 0\n", name, state, box);
}

std::string voc_object(const std::string& name, std::array<double, 4> box, const std::string& more = "") {
  return fmt::format(
      "<object><name>{}</name>{}<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></"
      "object>\n",
      name, more, box[0], box[1], box[2], box[3]);
}

/// The images a.jpg and b.png, both 100 x 80, of which b shows nothing.
class ObjectFiles : public testing::Test {
 protected:
  ObjectFiles() {
    folder_.write("images/a.jpg", encoded(picture({100, 80})));
    folder_.write("images/b.png", encoded(picture({100, 80}), ".png"));
    folder_.write("labels/b.txt", "");
    folder_.write("labels/b.xml", "<annotation/>");
  }

  std::string read(ObjectFormat& format, const char* labels) {
    format.objects = objects_;
    const auto classes = options_.classes.empty() ? std::nullopt : std::optional(ClassTable(options_.classes));
    records_ =
        format.read_or_throw({{folder_ / "images", folder_ / labels, list_, {}, "dataset.train"}}, options_, classes);
    std::string text;
    for (const Record& record : records_.items) {
      text += record.image.stem().string() + ":";
      for (const auto& [box, label, role, area, shape] : record.truth->objects) {
        text += fmt::format(" {}{} {} {} {} {};", std::array{"", "difficult ", "crowd "}[static_cast<size_t>(role)],
                            label < 0 ? "any" : records_.classes.name(label), box.left, box.top, box.right, box.bottom);
      }
    }
    return text;
  }

  std::string kitti(const std::string& text) {
    folder_.write("labels/a.txt", text);
    KittiFormat format;
    return read(format, "labels");
  }

  std::string voc(const std::string& content) {
    folder_.write("labels/a.xml", "<annotation>\n" + content + "</annotation>");
    VocFormat format;
    return read(format, "labels");
  }

  std::string coco_text(const std::string& text) {
    folder_.write("labels.json", text);
    CocoFormat format;
    return read(format, "labels.json");
  }

  /// Each annotation is of the image a.
  std::string coco(const std::vector<std::string>& annotations,
                   const std::string& size = R"("width": 100, "height": 80)") {
    std::vector<std::string> entries;
    for (const std::string& fields : annotations)
      entries.push_back(fmt::format(R"({{"id": {}, "image_id": 5, {}}})", 908400386912 + entries.size(), fields));
    return coco_text(
        fmt::format(R"({{"annotations": [{0}], "categories": [{{"id": 7, "name": "Van"}}, {{"id": 0, "name": "Car"}}],
      "images": [{{"id": 9, "file_name": "b.png", {1}}}, {{"id": 5, "file_name": "a.jpg", {1}}}]}})",
                    fmt::join(entries, ",\n"), size));
  }

  TempFolder folder_;
  DatasetOptions options_;
  ObjectOptions objects_;
  std::optional<Path> list_;
  Records records_;
  LogCapture log_;
};

TEST_F(ObjectFiles, VocReadsEveryBoxOfAnObjectAndItsDeclaredEncoding) {
  const std::string second = "<bndbox><xmin>51</xmin><ymin>11</ymin><xmax>70</xmax><ymax>30</ymax></bndbox>";
  EXPECT_EQ(voc(voc_object("cat", {11, 13, 40, 32}, second)), "a: cat 50 10 70 30; cat 10 12 40 32;b:");
  EXPECT_FAILS(InputError, voc(voc_object("caf\xE9", {11, 13, 40, 32})), "a.xml:2: the object's <name> is not UTF-8");
  VocFormat format;
  for (const char* helmet : {"\xB0\xB2\xC8\xAB\xC3\xB1", "\u5b89\u5168\u5e3d"}) {
    folder_.write("labels/a.xml", R"(<?xml version="1.0" encoding="GB2312"?><annotation>)" +
                                      voc_object(helmet, {11, 13, 40, 32}) + "</annotation>");
    EXPECT_EQ(read(format, "labels"), "a: \u5b89\u5168\u5e3d 10 12 40 32;b:");
  }
}

TEST_F(ObjectFiles, NamesMatchInEitherUnicodeForm) {
  std::filesystem::rename(folder_ / "images/a.jpg", folder_ / "images/a\u0308.jpg");
  EXPECT_EQ(coco_text(R"({"images": [{"id": 1, "file_name": "\u00e4.jpg"}], "categories": [{"id": 1, "name": "cat"}],
      "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]}]})"),
            "a\u0308: cat 1 2 4 6;");
  folder_.write("labels/\u00e4.txt", kitti_line("b\u00e4r", "1 2 4 6") + kitti_line("ba\u0308r", "1 2 4 6"));
  KittiFormat format;
  EXPECT_EQ(read(format, "labels"), "a\u0308: b\u00e4r 1 2 4 6; b\u00e4r 1 2 4 6;b:");
}

TEST_F(ObjectFiles, CocoIdsMayBeTextAndAFileWithTwoIsNamed) {
  const LogCapture log;
  EXPECT_EQ(
      coco_text(R"({"images": [{"id": "z9", "file_name": "b.png"}, {"id": "a"}, {"id": "k", "file_name": "b.png"}],
      "categories": [{"id": "n02", "name": "dog"}, {"id": "n01", "name": "cat"}],
      "annotations": [{"id": "x", "image_id": "a", "category_id": "n01", "bbox": [1, 2, 3, 4]}]})"),
      "b:a: cat 1 2 4 6;b:");
  EXPECT_EQ(records_.classes.ids(), (std::vector<int64_t>{1, 2}));
  EXPECT_MENTIONS(log.text(), "names 1 file twice: b.png (ids z9 and k)");
}

TEST_F(ObjectFiles, CocoBoxesAreComparedWithTheirPolygonsAndAreas) {
  const auto with = [&](const char* fields) {
    return coco_text(
        fmt::format(R"({{"images": [{{"id": 1, "file_name": "a.jpg"}}], "categories": [{{"id": 1, "name": "cat"}}],
        "annotations": [{{"id": 7, "image_id": 1, "category_id": 1, {}}}]}})",
                    fields));
  };
  EXPECT_FAILS(InputError, with(R"("bbox": [40, 28, 20, 16], "segmentation": [[30, 20, 50, 20, 50, 36]])"),
               "read as center_and_size");
  EXPECT_FAILS(InputError, with(R"("bbox": [30, 20, 50, 36], "area": 320)"), "dataset.coco_boxes: corners");
  CocoFormat of_corners;
  of_corners.boxes = CocoBoxes::corners;
  EXPECT_EQ(read(of_corners, "labels.json"), "a: cat 30 20 50 36;");
  const LogCapture log;
  with(R"("bbox": [30, 20, 20, 16], "area": 100, "segmentation": [[30, 20, 50, 20, 50, 36]])");
  EXPECT_FALSE(mentions(log.text(), "does not fit"));
  with(R"("bbox": [30, 20, 20, 16], "segmentation": [[0.3, 0.2, 0.9, 0.2, 0.5, 0.9]])");
  EXPECT_MENTIONS(log.text(), "the bbox does not fit the polygon, mask or area; the first ids are 7");
}

TEST_F(ObjectFiles, OneDatasetGivesTheSameRecordsInAllThreeFormats) {
  const std::string expected = "a: Van 0 10 30.5 40; Car 50 20 100 80;b:";
  const auto rest = [&] {
    return fmt::format("{} {} {} {}", records_.classes.names(), records_.items[0].truth->objects[0].area,
                       records_.items[1].truth->width, records_.items[1].truth->order);
  };
  EXPECT_EQ(kitti(kitti_line("Van", "0 10 30.5 40") + kitti_line("Car", "50 20 100 80")), expected);
  EXPECT_EQ(rest(), R"(["Car", "Van"] 915 100 1)");
  EXPECT_EQ(voc(voc_object("Van", {1, 11, 30.5, 40}) + voc_object("Car", {51, 21, 100, 80})), expected);
  EXPECT_EQ(rest(), R"(["Car", "Van"] 915 100 1)");
  EXPECT_EQ(coco({R"("category_id": 7, "bbox": [0, 10, 30.5, 30])", R"("category_id": 0, "bbox": [50, 20, 50, 60])"}),
            expected);
  EXPECT_EQ(rest(), R"(["Car", "Van"] 915 100 1)");
  EXPECT_EQ(records_.classes.ids(), (std::vector<int64_t>{0, 7}));
  EXPECT_EQ(log_.text(), "");
}

TEST_F(ObjectFiles, KittiTakesEverySpellingOfALine) {
  for (const char* text : {"Car 0 0 0 1 2 30 40 0 0 0 0 0 0 0", "Car 0 0 0 1 2 30 40 0 0 0 0 0 0 0 0.9\n",
                           "\xEF\xBB\xBF"
                           "Car\t0\t0  0 1.0 2 3e1 40 0 0 0 0 0 0 0 \r\n\r\n",
                           "\n\"Car\" 0 0 0 1 2 30 40 0 0 0 0 0 0 0\r"}) {
    EXPECT_EQ(kitti(text), "a: Car 1 2 30 40;b:") << text;
  }
  options_.classes = {"traffic light"};
  EXPECT_EQ(kitti(kitti_line("Traffic light", "1 2 3 4") + to_kitti({{{5, 6, 7, 8}}}, ClassTable(options_.classes))),
            "a: traffic light 1 2 3 4; traffic light 5 6 7 8;b:");
}

TEST_F(ObjectFiles, AKittiNameMayEndInANumber) {
  EXPECT_EQ(kitti(kitti_line("type 1", "10 20 60 70") + "type 1 0 0 10 20 60 70 1.5 1.6 4 0 0 0 0 0.9"),
            "a: type 1 10 20 60 70; type 10 20 60 70;b:");
}

TEST_F(ObjectFiles, NoImageGetsAnothersLabels) {
  for (const char* name : {"images/day/1.jpg", "images/night/1.jpg"}) folder_.write(name, encoded(picture({100, 80})));
  folder_.write("labels/day/1.txt", kitti_line("Car", "1 2 3 4"));
  list_ = folder_.write("list.txt", "a\nnight/1.jpg");
  EXPECT_FAILS(InputError, kitti(kitti_line("Car", "1 2 3 4")), "night/1.jpg");
  EXPECT_FAILS(InputError,
               coco_text(R"({"images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "other/a.jpg"}]})"),
               "'a.jpg' and 'other/a.jpg' both fit only");
}

TEST_F(ObjectFiles, WhatCvatAndLabelStudioAddIsReadAsMeant) {
  EXPECT_EQ(voc(voc_object("Car", {21, 31, 60, 40},
                           "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>")),
            "a: Car 35 15 45 55;b:");
  objects_.crowds = HardObjects::keep;
  EXPECT_EQ(
      coco(
          {R"("category_id": 0, "bbox": [20, 30, 40, 10], "iscrowd": 1, "area": 0, "attributes": {"occluded": false, "rotation": 90})",
           R"("category_id": 0, "bbox": [], "segmentation": [])"}),
      "a: Car 35 15 45 55; Car 0 0 0 0;b:");
  EXPECT_EQ(records_.items[0].truth->objects[0].area, 400);
  EXPECT_MENTIONS(log_.text(), "took the upright box around 1 box with a rotation");
  EXPECT_MENTIONS(log_.text(), "1 box with no area inside the image");
  EXPECT_EQ(
      coco_text(
          R"({"images": [{"id": 1, "file_name": "/data/local-files/?d=images/%61.jpg"}], "categories": [{"id": 3, "name": "Car"}], "annotations": [{"image_id": 1, "category_id": 3, "bbox": [1, 2, 3, 4]}]})"),
      "a: Car 1 2 4 6;");
}

TEST_F(ObjectFiles, AnImageIsStratifiedByItsRarestClass) {
  folder_.write("labels/b.txt", kitti_line("Car", "1 2 3 4"));
  kitti(kitti_line("Car", "1 2 3 4") + kitti_line("Van", "1 2 3 4") + kitti_line("Car", "1 2 3 4"));
  EXPECT_TRUE(records_.items[0].label == 1 && records_.items[1].label == 0);
}

TEST_F(ObjectFiles, LabelsAreForTheUprightImage) {
  folder_.write("images/a.jpg", with_orientation(encoded(picture({100, 80})), 6));
  const auto size = [](int width, int height) {
    return fmt::format("<size><width>{}</width><height>{}</height></size>", width, height);
  };
  EXPECT_EQ(voc(size(80, 100) + voc_object("car", {1, 81, 20, 100})), "a: car 0 80 20 100;b:");
  EXPECT_EQ(RecordDataset(records_.items).get(0).image.size(), cv::Size(80, 100));
  EXPECT_FAILS(InputError, voc(size(100, 80) + voc_object("car", {1, 1, 20, 20})), "after any EXIF rotation");
}

TEST_F(ObjectFiles, ACocoFileIsOneValueAndItsKeysMatchWhole) {
  const std::string text = R"({"categories": [{"id": 1, "name": "car", "name\"": 5}],
    "images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]}]})";
  EXPECT_EQ(coco_text(text + "\n"), "a: car 1 2 4 6;");
  EXPECT_FAILS(InputError, coco_text(text + text), "has more text after its JSON");
}

TEST_F(ObjectFiles, RoboflowsCocoHasItsFileAmongTheImagesAndAnUnusedFirstCategory) {
  folder_.write(
      "images/_annotations.coco.json",
      R"({"categories": [{"id": 0, "name": "cells", "supercategory": "none"}, {"id": 1, "name": "RBC", "supercategory": "cells"}],
    "images": [{"id": 0, "file_name": "a.jpg", "height": 80, "width": 100, "extra": {"name": "x.jpg"}}],
    "annotations": [{"id": 0, "image_id": 0, "category_id": 1, "bbox": [1, 2, 3.5, 4], "segmentation": [], "iscrowd": 0}]})");
  CocoFormat format;
  EXPECT_EQ(read(format, "images/_annotations.coco.json"), "a: RBC 1 2 4.5 6;");
  EXPECT_EQ(records_.classes.ids(), (std::vector<int64_t>{0, 1}));
}

TEST_F(ObjectFiles, EveryBadAnnotationOfACocoFileIsListed) {
  const std::string text =
      R"({"categories": [{"id": 1, "name": "car"}], "images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [
    {"bbox": [1, 2, 3], "image_id": 1, "category_id": 1},
    {"bbox": [9, 9, -3, 3], "image_id": 1, "category_id": 1},
    {"bbox": [1, 2, 3, 4], "image_id": 7, "category_id": 1}]})";
  for (const char* words : {"labels.json:2 ", "labels.json:3 ", "annotation 3 has the image_id 7"})
    EXPECT_FAILS(InputError, coco_text(text), words);
}

TEST_F(ObjectFiles, AHugeLabelFileIsRefusedUnread) {
  std::filesystem::resize_file(folder_ / "labels/b.txt", size_t{1} << 30);
  EXPECT_FAILS(InputError, kitti(kitti_line("car", "1 1 9 9")),
               "b.txt: has 1073741824 bytes, and a KITTI file has at most");
}

TEST_F(ObjectFiles, BadLinesAreNamedWithTheirPlace) {
  EXPECT_FAILS(InputError, kitti("\f\n"), "a.txt:1: has 0 fields");
  EXPECT_FAILS(InputError, kitti("\n" + kitti_line("Car", "240 2 118 40")),
               "a.txt:2: the box's right edge (118) is left of its left edge (240)");
  EXPECT_FAILS(InputError, kitti("0 0.5 0.5 0.2 0.2"), "YOLO");
  EXPECT_FAILS(InputError, kitti(kitti_line("Car", "1,5 2 30 40")), "a.txt:1: field 5 is '1,5'");
  EXPECT_FAILS(InputError, kitti(kitti_line("Car", "nan 2 30 40")), "a.txt:1:");
  EXPECT_FAILS(InputError, kitti(kitti_line("Car", "0.1 0.2 0.3 0.4")), "not shares of the image");
  EXPECT_FAILS(InputError, voc("\n" + voc_object("Car", {1, 40, 30, 2})),
               "a.xml:3: the box's bottom edge (2) is above");
  EXPECT_FAILS(InputError, voc("<object><name>Car</name></object>"), "a.xml:2: the object has no <bndbox>");
  EXPECT_FAILS(InputError, voc("<object>\n"), "a.xml:3: is not valid XML");
  EXPECT_FAILS(InputError,
               voc("<size><width>80</width><height>100</height></size>" + voc_object("Car", {1, 2, 30, 40})),
               "a.jpg is 100 x 80, but");
}

TEST_F(ObjectFiles, NamesMatchWhateverTheirCaseAndTheRestAreCounted) {
  options_.classes = {"car", "bus"};
  options_.class_map = {{"VAN", "car"}};
  const std::string trams = kitti_line("Tram", "1 1 9 9") + kitti_line("Tram", "2 2 9 9");
  EXPECT_EQ(kitti(kitti_line("Car", "1 2 3 4") + kitti_line("Van", "5 6 7 8") + trams),
            "a: car 1 2 3 4; car 5 6 7 8;b:");
  EXPECT_MENTIONS(log_.text(), "background: Tram (2)");
  EXPECT_MENTIONS(log_.text(), "has no object of: bus");
  EXPECT_FAILS(InputError, kitti(trams), "none of its names is a class: it has Tram (2)");
}

TEST_F(ObjectFiles, AMissingLabelFileIsAProblemUnlessAllowed) {
  std::filesystem::remove(folder_ / "labels/b.txt");
  EXPECT_FAILS(InputError, kitti(kitti_line("Car", "1 2 3 4")),
               "has no .txt file for " + (folder_ / "images/b.png").string());
  objects_.allow_missing_labels = true;
  EXPECT_EQ(kitti(kitti_line("Car", "1 2 3 4")), "a: Car 1 2 3 4;b:");
  EXPECT_MENTIONS(log_.text(), "b.png; they count as background");
}

TEST_F(ObjectFiles, IgnoredObjectsFollowTheirRulesAndAreCounted) {
  const std::string lines = kitti_line("Car", "1 2 3 4", "0.6 0") + kitti_line("Car", "1 2 3 5", "0 2") +
                            kitti_line("dontcare", "1 2 3 6", "-1 -1");
  EXPECT_EQ(kitti(lines), "a: Car 1 2 3 4; Car 1 2 3 5; crowd any 1 2 3 6;b:");
  EXPECT_MENTIONS(log_.text(), "ignoring 1 box of dataset.ignore_classes (a.txt:3)");
  objects_.max_occlusion = 1;
  objects_.max_truncation = 0.5;
  EXPECT_EQ(kitti(lines), "a: difficult Car 1 2 3 4; difficult Car 1 2 3 5; crowd any 1 2 3 6;b:");
  const std::string person =
      voc_object("person", {2, 3, 30, 40},
                 "<difficult>1</difficult><part><name>hand</name><bndbox><xmin>9</xmin></bndbox></part>");
  EXPECT_EQ(voc(person), "a: difficult person 1 2 30 40;b:");
  objects_.difficult = HardObjects::keep;
  EXPECT_EQ(voc(person), "a: person 1 2 30 40;b:");
}

TEST_F(ObjectFiles, EmptyBoxesAreDroppedAndOverhangingOnesClipped) {
  EXPECT_EQ(kitti(kitti_line("Car", "5 5 5 9") + kitti_line("Car", "-3 5 120 9") + kitti_line("Car", "150 5 160 9")),
            "a: Car 0 5 100 9;b:");
  for (const char* said : {"dropped 1 box of zero size (a.txt:1)", "clipped 1 box at the image's edge (a.txt:2)",
                           "dropped 1 box outside the image (a.txt:3)"})
    EXPECT_MENTIONS(log_.text(), said);
  EXPECT_EQ(voc(voc_object("Car", {7, 7, 7, 7}) + voc_object("Car", {0, 0, 100, 80})), "a: Car 0 0 100 80;b:");
}

TEST_F(ObjectFiles, CocoTakesEveryFormOfMask) {
  const std::string car = R"("category_id": 0, "bbox": [0, 2, 2, 3], )";
  const std::string compressed = RunMask{80, 100, {2, 3, 77, 3, 7915}}.to_text();
  EXPECT_EQ(coco({car + R"("segmentation": [[0, 2, 2, 2, 2, 5, 0, 5], [1, 1, 2, 2]])",
                  car + R"("segmentation": [0, 2, 2, 2, 2, 5, 0, 5], "iscrowd": false)",
                  car + R"("iscrowd": 1, "segmentation": {"size": [80, 100], "counts": [2, 3, 77, 3, 7915]})",
                  fmt::format(R"("category_id": "0", "bbox": [], "segmentation": {{"counts": {}, "size": [80, 100]}})",
                              to_json(compressed)),
                  car + R"("segmentation": [])", car + R"("segmentation": [[1, 1, 2, 2]], "area": null)"}),
            "a: Car 0 2 2 5; Car 0 2 2 5; crowd Car 0 2 2 5; Car 0 2 2 5; Car 0 2 2 5; Car 0 2 2 5;b:");
  const std::vector<Object>& objects = records_.items[0].truth->objects;
  for (const Object& object : std::span(objects).first(4)) EXPECT_EQ(object.shape->mask(80, 100).to_text(), compressed);
  EXPECT_TRUE(!objects[4].shape && !objects[5].shape);
  EXPECT_MENTIONS(log_.text(), "left out 2 polygons of under three points");
}

TEST_F(ObjectFiles, CocoTakesABomAListAndPathsFromAnotherMachine) {
  const std::string text =
      R"({"images": [{"id": 1.0, "file_name": "C:\\data\\images\\a.jpg"}, {"id": 2, "file_name": "gone.jpg"}],
    "categories": [{"id": 3, "name": "Car"}], "annotations": [{"image_id": 1, "category_id": 3, "bbox": ["1", 2, 3, 4]}]})";
  EXPECT_FAILS(InputError, coco_text(text), "lacks its image 'gone.jpg'");
  list_ = folder_.write("list.txt", "a\n");
  options_.classes = {"bus", "car"};
  EXPECT_EQ(coco_text("\xEF\xBB\xBF" + text), "a: car 1 2 4 6;");
  EXPECT_EQ(records_.classes.ids(), (std::vector<int64_t>{4, 3}));
}

TEST_F(ObjectFiles, CocoNamesWhatIsWrong) {
  const std::string good = R"("category_id": 0, "bbox": [0, 2, 2, 3])";
  const std::string sizes = error_of<InputError>([&] { coco({good}, R"("width": 200, "height": 160)"); });
  for (const char* offender : {"a.jpg is 100 x 80, but", "b.png is 100 x 80, but", "says 200 x 160"})
    EXPECT_MENTIONS(sizes, offender);
  EXPECT_FAILS(InputError, coco({good, R"("category_id": 3, "bbox": [0, 2, 2, 3])"}),
               "annotation 908400386913 has the category_id 3");
  EXPECT_FAILS(InputError, coco({good, R"("category_id": 0, "bbox": [9, 2, -2, 3])"}), "labels.json:2 (byte");
  EXPECT_FAILS(InputError, coco({R"("category_id": 0, "bbox": 12)"}), "'bbox' cannot be 12");
  EXPECT_FAILS(InputError, coco({good + R"(, "segmentation": {"size": [80, 100], "counts": [2, 3]})"}),
               "do not add up");
  EXPECT_FAILS(InputError, coco({good + R"(, "segmentation": {"size": [100, 80], "counts": [8000]})"}),
               "is 80 x 100, but its image is 100 x 80");
  EXPECT_FAILS(InputError, coco({R"("caption": "a car")"}), "not of captions");
  EXPECT_FAILS(InputError, coco_text("[]"), "is no JSON object");
  coco({good});
  const std::string whole = read_file(folder_ / "labels.json");
  for (size_t length = 0; length < whole.size(); ++length)
    EXPECT_FAILS(InputError, coco_text(whole.substr(0, length)), "labels.json");
}

TEST_F(ObjectFiles, InstanceMasksGiveAnObjectForEachValue) {
  cv::Mat mask = cv::Mat::zeros(80, 100, CV_16U);
  write_image(folder_ / "masks/b_mask.png", mask);
  mask({10, 20, 30, 60}) = 300;
  mask({30, 0, 70, 80}) = 2;
  mask({0, 0, 5, 5}) = 255;
  write_image(folder_ / "masks/a_mask.png", mask);
  InstanceMasksFormat format;
  EXPECT_EQ(read(format, "masks"), "a: object 30 0 100 80; object 0 0 5 5; object 10 20 30 80;b:");
  EXPECT_MENTIONS(log_.text(), "set dataset.ignore_index: 255");
  format.masks.ignore_index = 255;
  options_.classes = {"cell"};
  EXPECT_EQ(read(format, "masks"), "a: cell 30 0 100 80; cell 10 20 30 80;b:");
  EXPECT_EQ(records_.items[0].truth->objects[1].area, 1200);
}

TEST(RecordSchemas, AMaskIsRefusedBeforeItIsDecodedAtAnotherSize) {
  Example example =
      to_example({"a", "pixels", cv::Size(64, 48), {{.box = {2, 3, 30, 40}}}, {"car"}, {1}}, RecordSchema::objects, 1);
  example.texts["image/object/mask"] = {"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 30000 +X 30000\n"};
  EXPECT_FAILS(InputError, from_example(example, "record 1"), "record 1: a mask is no PNG file");
  std::string& mask = example.texts["image/object/mask"][0] = encoded(picture({64, 48}), ".png");
  mask[mask.size() - 12] = '\xf8';  // the last chunk now claims 4 GB
  EXPECT_FAILS(InputError, from_example(example, "record 1"), "its chunks need");
}

}  // namespace

}  // namespace fovea::test
