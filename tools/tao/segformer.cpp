#include <fovea/core/base/text.h>
#include <fovea/tools/tao/importer.h>

namespace fovea::tao {

namespace {

/// The classes are those that the entries map to, in the order of their ids.
void import_palette(Importer& importer, const std::vector<Node>& entries) {
  std::multimap<double, std::string> by_id;
  for (const Node& entry : entries) {
    const std::string name = entry["seg_class"].text();
    const std::string mapped = entry["mapping_class"].text(name);
    std::vector<double> colour = entry.numbers("rgb");
    if (colour.size() == 1) colour = std::vector(3, colour[0]);
    const double id = entry["label_id"].number();
    if (!colour.empty()) importer.set({"dataset", "palette", name}, Tree::list_of(colour), entry);
    if (colour.empty() || mapped != name)
      importer.set({"dataset", "class_map", colour.empty() ? fmt::format("{}", id) : name}, mapped, entry);
    by_id.emplace(mapped == name ? id : id + 1e6, mapped);
  }
  std::vector<std::string> classes;
  for (const auto& entry : by_id) {
    if (std::ranges::count(classes, entry.second) == 0) classes.push_back(entry.second);
  }
  if (!classes.empty()) importer.set("dataset.classes", Tree::list_of(classes), entries[0]);
}

void import_segformer_head(Importer& importer, Node head) {
  importer.set("model.head_width", head["decoder_params.embed_dim"].number(768), head["decoder_params.embed_dim"]);
  importer.carry(head["dropout_ratio"], "model.dropout");
  if (head.numbers("feature_strides") != std::vector<double>{4, 8, 16, 32})
    head["feature_strides"].left_out("the head reads the strides 4, 8, 16 and 32");
  head["align_corners"].expect("false", "pixels are squares, not points");
}

}  // namespace

void import_segformer_5(Importer& importer) {
  const Node root = importer.root;
  const Node data = root["dataset"];
  const Node training = root["train"];
  importer.choose_backbone(root["model.backbone.type"].text("mit_b1"), root["model.backbone.type"],
                           root["model.pretrained_model_path"]);
  importer.choose_input(root["model.input_height"].number(512), root["model.input_width"].number(512),
                        data["input_type"].text() == "grayscale" ? 1 : 3, root["model"]);
  import_segformer_head(importer, root["model.decode_head"]);
  for (const char* name : {"mean", "std"}) {
    std::vector<double> values = data["img_norm_cfg"].numbers(name);
    for (double& value : values) value /= 255;
    if (!values.empty())
      importer.set(std::string("model.") + name, values.size() == 1 ? Tree(values[0]) : Tree::list_of(values),
                   data["img_norm_cfg"][name]);
  }
  data["img_norm_cfg.to_rgb"].expect("true", "images are always RGB");

  for (const std::string split : {"train", "val", "test"}) {
    const std::vector<Node> images = data.all(split + "_dataset.img_dir");
    const std::vector<Node> masks = data.all(split + "_dataset.ann_dir");
    Tree sources = Tree::list();
    for (size_t index = 0; index < std::min(images.size(), masks.size()); ++index)
      sources.items().push_back(
          Tree::map({{"images", importer.path_of(images[index])}, {"labels", importer.path_of(masks[index])}}));
    if (!sources.items().empty()) importer.set("dataset." + split, sources, images[0]);
  }
  data["data_root"].left_out("the splits have paths of their own");
  data["repeat_data_times"].left_out("the run is counted in steps, and repeats the data as it needs");
  import_palette(importer, data.all("palette"));
  const Node augmentation = data["train_dataset.pipeline.augmentation_config"];
  importer.carry(augmentation["random_crop.cat_max_ratio"], "dataset.augment.max_class_share");
  importer.carry(augmentation["random_flip.prob"], "dataset.augment.horizontal_flip");
  for (const auto& [taos, own] : {std::pair("resize.ratio_range", "dataset.augment.scale"),
                                  {"random_crop.crop_size", "dataset.augment.crop_size"}}) {
    if (augmentation[taos]) importer.set(own, Tree::list_of(augmentation.numbers(taos)), augmentation[taos]);
  }

  importer.carry(data["batch_size"], "train.batch_size");
  importer.carry(training["max_iters"], "train.steps");
  importer.carry(training["logging_interval"], "train.log_every");
  training["validate"].expect("true", "a validation split is always scored");
  for (const char* name : {"checkpoint_interval", "validation_interval"})
    training[name].left_out(
        "Fovea counts it in epochs, and does it in each; train.checkpoint_every and train.validate_every change that");
  const Node optimizer = training["trainer.sf_optim"];
  importer.set("train.optimizer",
               Tree::map({{"type", "adamw"},
                          {"lr", optimizer["lr"].number(6e-5)},
                          {"weight_decay", optimizer["weight_decay"].number(5e-4)}}),
               optimizer);
  importer.set("train.schedule",
               Tree::map({{"type", "polynomial"},
                          {"warmup_steps", training["trainer.lr_config.warmup_iters"].number(1500)},
                          {"power", training["trainer.lr_config.power"].number(1)}}),
               training["trainer.lr_config"]);
  import_yaml_basics(importer);
}

void import_segformer_6(Importer& importer) {
  const Node root = importer.root;
  const Node data = root["dataset.segment"];
  const Node backbone = root["model.backbone"];
  importer.choose_backbone(backbone["type"].text("fan_small_12_p4_hybrid"), backbone["type"],
                           root["train.pretrained_model_path"].otherwise(backbone["pretrained_backbone_path"]));
  importer.freeze_backbone(backbone["freeze_backbone"]);
  importer.choose_input(data["img_size"].number(256), data["img_size"].number(256), 3, data["img_size"]);
  import_segformer_head(importer, root["model.decode_head"]);
  root["train.segment.loss"].expect("ce", "the loss is cross-entropy; model.loss has Dice and the focal loss");

  data["dataset"].expect("SFDataset", "the data is a folder of images and one of masks");
  const Path folder = importer.path_of(data["root_dir"]);
  for (const auto& [taos, own] :
       {std::pair("train_split", "train"), {"validation_split", "val"}, {"test_split", "test"}}) {
    if (!data[taos] && std::string_view(own) == "test") continue;
    const std::string name = data[taos].text(own);
    importer.set(
        std::string("dataset.") + own,
        Tree::map({{"images", (folder / "images" / name).string()}, {"labels", (folder / "masks" / name).string()}}),
        data["root_dir"]);
  }
  if (data["predict_split"]) importer.result.inference_images = folder / "images" / data["predict_split"].text();
  data["predict_split"].approximated("it is infer's input only where -e names this file itself; otherwise give -i");
  import_palette(importer, data.all("palette"));
  if (data["label_transform"].text("norm") == "norm") {
    data["label_transform"].approximated("masks are read as they are, and those of 0 and 255 are two classes");
    // Such a palette's colours are those of masks that were divided by 255.
    if (Tree* palette = importer.result.spec.find("dataset")->find("palette")) {
      for (Tree& colour : palette->items())
        std::ranges::for_each(colour.items(), [](Tree& value) { value = value.text() == "1" ? Tree(255) : value; });
    }
  }

  const Node augmentation = data["augmentation"];
  importer.set("model.mean", 0.5);
  importer.set("model.std", 0.5);
  import_yaml_augmentation(importer, augmentation);
  const Node zoom = augmentation["with_scale_random_crop"];
  const std::vector<double> range = zoom["scale_range"] ? zoom.numbers("scale_range") : std::vector{1.0, 1.2};
  importer.set("dataset.augment.scale", zoom["enable"].flag(true) ? Tree::list_of(range) : Tree(1), zoom);
  if (augmentation["with_random_crop"].flag())
    augmentation["with_random_crop"].approximated("crops come from dataset.augment.scale alone");
  importer.carry(data["batch_size"], "train.batch_size");
  import_yaml_basics(importer);
}

}  // namespace fovea::tao
