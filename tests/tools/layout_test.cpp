#include <fovea/core/base/json.h>
#include <fovea/tests/support/support.h>
#include <fovea/tools/init/dataset_layout.h>

namespace fovea::test {
namespace {

std::string layout_of(const std::string& task, const std::vector<std::string>& files,
                      const std::map<std::string, std::string>& contents = {}) {
  const TempFolder folder;
  for (const std::string& name : files) folder.write(name, "x");
  for (const auto& [name, content] : contents) folder.write(name, content);
  std::string text = to_json(recognize_layout(folder.path(), task));
  std::erase(text, '"');
  return text;
}

std::string coco_of(const std::string& name) {
  return R"({"categories": [{"id": 1, "name": "cat"}], "images": [{"id": 1, "file_name": ")" + name +
         R"("}], "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5]}]})";
}

TEST(Layouts, ClassFoldersAreFoundAtAnyDepth) {
  EXPECT_EQ(layout_of("classification", {"train/1.jpg", "testudo/1.jpg", "car/old/1.jpg", "notes.txt"}),
            "{format: folder, train: {images: .}, val_fraction: 0.2}");
  EXPECT_EQ(layout_of("classification", {"train/a/1.jpg", "train/b/1.jpg", "valid/a/2.jpg", "test/unlabelled.jpg"}),
            "{format: folder, train: {images: train}, val: {images: valid}}");
  EXPECT_EQ(layout_of("classification", {"pets/cat/1.jpg", "pets/dog/1.jpg"}),
            "{format: folder, train: {images: pets}, val_fraction: 0.2}");
  EXPECT_FAILS(InputError, layout_of("classification", {"1.jpg"}), "a folder of images for each class");
}

TEST(Layouts, LabelsArePairedWithTheirImages) {
  const std::string coco = coco_of("1.jpg");
  EXPECT_EQ(layout_of("detection", {"train/1.jpg", "valid/1.jpg"},
                      {{"train/_annotations.coco.json", coco}, {"valid/_annotations.coco.json", coco}}),
            "{format: coco, train: {images: train, labels: train/_annotations.coco.json}, val: {images: valid, labels: "
            "valid/_annotations.coco.json}}");
  EXPECT_EQ(layout_of("detection", {"1.jpg", "1.xml"}),
            "{format: voc, train: {images: ., labels: .}, val_fraction: 0.2}");
  EXPECT_EQ(layout_of("detection", {"training/image_2/1.png", "training/calib/1.txt", "training/label_2/1.txt",
                                    "testing/image_2/1.png"}),
            "{format: kitti, train: {images: training/image_2, labels: training/label_2}, val_fraction: 0.2}");
  EXPECT_EQ(layout_of("detection", {"images/1.jpg", "images/2.jpg", "labels/1.txt", "labels/2.txt"},
                      {{"train.txt", "1"}, {"val.txt", "2"}}),
            "{format: kitti, train: {images: images, labels: labels, list: train.txt}, val: {images: images, labels: "
            "labels, list: val.txt}}");
  EXPECT_EQ(layout_of("segmentation",
                      {"images/train/1.png", "images/val/1.png", "masks/train/1_mask.png", "masks/val/1_mask.png"}),
            "{format: masks, train: {images: images/train, labels: masks/train}, val: {images: images/val, labels: "
            "masks/val}, mask_suffix: _mask}");
  EXPECT_EQ(layout_of("instances", {"train-00000-of-00002.tfrecord", "train-00001-of-00002.tfrecord", "val.record"}),
            "{format: tfrecord, train: {labels: train-*}, val: {labels: val.record}}");
  EXPECT_FAILS(InputError, layout_of("detection", {"a/1.jpg"}),
               "YOLO's data.yaml or label files, or images with KITTI");
}

TEST(Layouts, StrayImagesMakeNoClassAndAreNamed) {
  const LogCapture log;
  EXPECT_EQ(layout_of("classification",
                      {"train_images/a/1.jpg", "train_images/b/1.jpg", "val_images/a/2.jpg", "docs/example.png"}),
            "{format: folder, train: {images: train_images}, val: {images: val_images}}");
  EXPECT_MENTIONS(log.text(), "docs/example.png");
  EXPECT_EQ(layout_of("classification", {"train_set/train/a/1.jpg", "train_set/train/b/1.jpg", "train_set/val/a/2.jpg",
                                         "train_set/test/images/1.jpg", "train_set/sample.jpg"}),
            "{format: folder, train: {images: train_set/train}, val: {images: train_set/val}}");
  EXPECT_EQ(layout_of("classification", {"pets/a/1.jpg", "pets/a/2.jpg", "pets/b/1.jpg", "pets/b/2.jpg", "pets/c.jpg"}),
            "{format: folder, train: {images: pets}, val_fraction: 0.2}");
}

TEST(Layouts, RepeatedNamesKeepTheirOwnLabels) {
  EXPECT_EQ(layout_of("detection", {"a/images/1.jpg", "a/boxes/1.xml", "b/images/1.jpg", "b/boxes/1.xml"}),
            "{format: voc, train: [{images: a/images, labels: a/boxes}, {images: b/images, labels: b/boxes}], "
            "val_fraction: 0.2}");
  EXPECT_EQ(layout_of("detection", {"images/a/1.jpg", "images/b/1.jpg"},
                      {{"a.json", coco_of("1.jpg")}, {"b.json", coco_of("1.jpg")}}),
            "{format: coco, train: [{images: images/a, labels: a.json}, {images: images/b, labels: b.json}], "
            "val_fraction: 0.2}");
  const LogCapture log;
  EXPECT_EQ(
      layout_of("detection",
                {"training/image_2/1.png", "training/image_3/1.png", "training/label_2/1.txt", "testing/image_2/1.png"},
                {{"testing/calib/1.txt", "P0: 1"}}),
      "{format: kitti, train: {images: training/image_2, labels: training/label_2}, val_fraction: 0.2}");
  EXPECT_MENTIONS(log.text(), "left out the images of training/image_3");
}

TEST(Layouts, CocoFilesAreFoundHoweverTheySpellNames) {
  for (const char* name : {R"(\u00e9.jpg)", R"(upload\\\u00e9.jpg)", "/home/me/upload/1/é.jpg"}) {
    EXPECT_EQ(layout_of("detection", {"images/é.jpg"}, {{"result.json", coco_of(name)}}),
              "{format: coco, train: {images: images, labels: result.json}, val_fraction: 0.2}");
  }
  const LogCapture log;
  EXPECT_EQ(
      layout_of("detection", {"1.jpg"},
                {{"all.json", coco_of("1.jpg")}, {"train.json", coco_of("2.jpg")}, {"val.json", coco_of("1.jpg")}}),
      "{format: coco, train: {images: ., labels: val.json}, val_fraction: 0.2}");
  for (const char* said :
       {"train.json, since its images were not found", "all.json, since another", "'val' is trained on"})
    EXPECT_MENTIONS(log.text(), said);
}

TEST(Layouts, ListsKeepHeldOutImagesOutOfTraining) {
  EXPECT_EQ(layout_of("detection", {"a/1.jpg", "a/1.xml", "a/2.jpg", "a/2.xml", "b/1.jpg", "b/1.xml"},
                      {{"a/trainval.txt", "1"}, {"a/test.txt", "2"}}),
            "{format: voc, train: [{images: a, labels: a, list: a/trainval.txt}, {images: b, labels: b}], test: "
            "{images: a, labels: a, list: a/test.txt}, val_fraction: 0.2}");
  const std::vector<std::string> voc{"JPEGImages/1.jpg",        "JPEGImages/2.jpg",        "JPEGImages/3.jpg",
                                     "SegmentationClass/1.png", "SegmentationClass/2.png", "SegmentationObject/1.png",
                                     "SegmentationObject/2.png"};
  const std::map<std::string, std::string> lists{{"Main/train.txt", "1\n2\n3"}, {"Segmentation/train.txt", "1"}};
  EXPECT_EQ(layout_of("segmentation", voc, lists),
            "{format: masks, train: {images: JPEGImages, labels: SegmentationClass, list: Segmentation/train.txt}, "
            "val_fraction: 0.2}");
  EXPECT_EQ(layout_of("instances", voc, lists),
            "{format: instance_masks, train: {images: JPEGImages, labels: SegmentationObject, list: "
            "Segmentation/train.txt}, val_fraction: 0.2, ignore_index: 255}");
}

TEST(Layouts, PhotosAreToldFromMasks) {
  EXPECT_EQ(layout_of("detection", {"face-mask/1.png", "face-mask/1.xml"}),
            "{format: voc, train: {images: face-mask, labels: face-mask}, val_fraction: 0.2}");
  EXPECT_EQ(layout_of("segmentation", {"segmentation/images/1.png", "segmentation/masks/1.png"}),
            "{format: masks, train: {images: segmentation/images, labels: segmentation/masks}, val_fraction: 0.2}");
  EXPECT_EQ(layout_of("segmentation", {"train/1.jpg", "train/1_mask.png"}),
            "{format: masks, train: {images: train, labels: train}, val_fraction: 0.2, mask_suffix: _mask}");
}

}  // namespace
}  // namespace fovea::test
