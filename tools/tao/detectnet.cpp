#include <fovea/core/base/text.h>
#include <fovea/tools/tao/importer.h>

namespace fovea::tao {

namespace {

Tree clustering_of(Node config) {
  const std::string written = lowercase(config["clustering_algorithm"].text("dbscan"));
  const std::string algorithm = written == "0"   ? "dbscan"
                                : written == "1" ? "nms"
                                : written == "2" ? "hybrid"
                                                 : written;
  Tree own = Tree::map({{"algorithm", algorithm},
                        {"coverage_threshold", config["coverage_threshold"].number()},
                        {"min_height", config["minimum_bounding_box_height"].number()}});
  if (algorithm != "nms") {
    own.add("eps", config["dbscan_eps"].number());
    own.add("min_samples", std::max(std::floor(config["dbscan_min_samples"].number()), 1.0));  // as TAO 5 does
    own.add("score", "sum");
  }
  if (algorithm != "dbscan") own.add("nms_iou", config["nms_iou_threshold"].number(0.2));
  own.add("score_threshold",
          config[algorithm == "nms" ? "nms_confidence_threshold" : "dbscan_confidence_threshold"].number());
  return own;
}

void import_costs(Importer& importer, Node costs) {
  std::vector<std::string> classes;
  for (const Node& target : costs.all("target_classes")) {
    Tree weights = Tree::list({1, 10});
    Tree targets = Tree::list({1, 1});
    for (const Node& objective : target.all("objectives")) {
      const size_t index = objective["name"].text() == "cov" ? 0 : 1;
      weights.items()[index] = objective["initial_weight"].number(1);
      targets.items()[index] = objective["weight_target"].number(1);
    }
    importer.set({"model", "loss", "classes", classes.emplace_back(target["name"].text())},
                 Tree::map({{"class_weight", target["class_weight"].number(1)},
                            {"foreground_weight", target["coverage_foreground_weight"].number(0.5)},
                            {"objective_weights", weights},
                            {"objective_targets", targets}}),
                 target);
  }
  if (!classes.empty()) importer.set("dataset.classes", Tree::list_of(classes), costs);
  importer.set("model.auto_weighting", costs["enable_autoweighting"].flag(), costs);
  importer.set("model.weight_limits",
               Tree::list({costs["min_objective_weight"].number(1e-4), costs["max_objective_weight"].number(0.9999)}),
               costs);
}

/// Calls `import(name, value)` for the entries of a map by class. Those of other names are left out.
void for_each_class(Importer& importer, const std::vector<Node>& entries,
                    const std::function<void(const std::string&, Node)>& import) {
  const Tree* classes = importer.result.spec.find_path("dataset.classes");
  for (const Node& entry : entries) {
    const std::string name = entry["key"].text();
    const auto is_it = [&](const Tree& own) { return lowercase(own.text()) == lowercase(name); };
    classes == nullptr || std::ranges::any_of(classes->items(), is_it)
        ? import(name, entry["value"])
        : entry.left_out("'" + name + "' is no class of the model");
    classes = importer.result.spec.find_path("dataset.classes");
  }
}

void import_evaluation(Importer& importer, Node evaluation) {
  if (evaluation["validation_period_during_training"].number() > 0)
    importer.carry(evaluation["validation_period_during_training"], "train.validate_every");
  evaluation["first_validation_epoch"].left_out("validation starts with its first period");
  const std::string mode = lowercase(evaluation["average_precision_mode"].text());
  importer.set("train.best_metric", mode == "integrate" || mode == "1" ? "voc_ap" : "voc_ap11", evaluation);
  for_each_class(importer, evaluation.all("minimum_detection_ground_truth_overlap"),
                 [&](const std::string& name, Node value) {
                   importer.set({"model", "evaluation", "classes", name, "iou"}, value.number(), value);
                 });
  for_each_class(importer, evaluation.all("evaluation_box_config"), [&](const std::string& name, Node value) {
    for (const auto& [taos, own] : {std::pair("minimum_height", "min_height"),
                                    {"maximum_height", "max_height"},
                                    {"minimum_width", "min_width"},
                                    {"maximum_width", "max_width"}}) {
      if (value[taos].number() > 0)
        importer.set({"model", "evaluation", "classes", name, own}, value[taos].number(), value[taos]);
    }
  });
}

}  // namespace

void import_detectnet(Importer& importer) {
  const Node root = importer.root;
  const Node model = root["model_config"];
  const std::string arch = model["arch"].text("resnet");
  const std::string depth = model["num_layers"].text("18");
  importer.choose_backbone(arch == "resnet" || arch == "vgg" || arch == "darknet" ? arch + depth : arch, model["arch"],
                           model["pretrained_model_file"]);
  importer.freeze_blocks(model);
  if (model["load_graph"].flag() && is_taos_own(importer.path_of(model["pretrained_model_file"])))
    model["load_graph"].left_out(
        "TAO's pruned graph cannot be read, so the network is whole; name a file from 'fovea prune' as the pretrained "
        "model");
  model["objective_set.bbox.scale"].expect("35", "the box code is always DeepStream's, with a scale of 35");
  model["objective_set.bbox.offset"].expect("0.5", "the box code is always DeepStream's, with an offset of 0.5");

  import_dataset_config(importer, root["dataset_config"]);
  import_augmentation_config(importer, root["augmentation_config"]);
  import_training_config(importer, root["training_config"]);
  import_costs(importer, root["cost_function_config"]);
  import_evaluation(importer, root["evaluation_config"]);
  for_each_class(
      importer, root.all("postprocessing_config.target_class_config"), [&](const std::string& name, Node value) {
        importer.set({"model", "clustering", "classes", name}, clustering_of(value["clustering_config"]), value);
      });
  importer.carry(root["bbox_rasterizer_config.deadzone_radius"], "model.coverage.dead_zone");
  for_each_class(
      importer, root.all("bbox_rasterizer_config.target_class_config"), [&](const std::string& name, Node value) {
        importer.set(
            {"model", "coverage", "classes", name},
            Tree::map({{"center", Tree::list({value["cov_center_x"].number(0.5), value["cov_center_y"].number(0.5)})},
                       {"radius", Tree::list({value["cov_radius_x"].number(1), value["cov_radius_y"].number(1)})},
                       {"min_radius", value["bbox_min_radius"].number()}}),
            value);
      });
}

void import_detectnet_inference(Importer& importer) {
  const Node inferencer = importer.root["inferencer_config"];
  const Node handler = importer.root["bbox_handler_config"];
  importer.choose_input(inferencer["image_height"].number(), inferencer["image_width"].number(),
                        inferencer["image_channels"].number(3), inferencer);
  Tree classes = Tree::list();
  for (const Node& name : inferencer.all("target_classes")) classes.items().emplace_back(name.text());
  importer.set("dataset.classes", classes, inferencer);
  handler["kitti_dump"].expect("true", "KITTI files are always written");
  handler["disable_overlay"].expect("false", "give --no-overlays");
  handler["overlay_linewidth"].left_out("lines follow the image's size");

  const auto import = [&](const std::string& name, Node value) {
    Tree own = clustering_of(value["clustering_config"]);
    if (value["confidence_model"].text() == "mean_cov") {
      own.set("score", "mean");
      value["confidence_model"].approximated("the score is the cells' plain mean");
    }
    if (value["confidence_threshold"]) own.set("score_threshold", value["confidence_threshold"].number());
    value["output_map"].expect(name, "results keep the model's class names");
    value["bbox_color"].left_out("colours follow the classes' order");
    if (name != "default") return importer.set({"model", "clustering", "classes", name}, own, value);
    for (const std::string& key : own.keys()) importer.set({"model", "clustering", key}, own.at(key), value);
  };
  std::vector<Node> entries = handler.all("classwise_bbox_handler_config");
  std::erase_if(entries, [&](const Node& entry) {
    return entry["key"].text() == "default" && (import("default", entry["value"]), true);
  });
  for_each_class(importer, entries, import);
}

}  // namespace fovea::tao
