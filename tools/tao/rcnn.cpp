#include <fovea/core/base/text.h>
#include <fovea/tools/tao/importer.h>

namespace fovea::tao {

namespace {

/// For training and for prediction.
void carry_pair(Importer& importer, Node training, Node testing, const std::string& key) {
  if (training || testing)
    importer.set(key, Tree::list({training.otherwise(testing).number(), testing.otherwise(training).number()}),
                 training.otherwise(testing));
}

/// For a field that repeats one which was carried over.
void expect_same(Node field, Node carried) {
  if (carried)
    field.expect(fmt::format("{}", carried.number()),
                 fmt::format("one value serves all commands, that of line {}", carried.place().line));
}

void import_frcnn_input(Importer& importer, Node input) {
  const bool is_grey = lowercase(input["image_type"].text("rgb")).starts_with("gray");
  importer.choose_input(input["size_height_width.height"].number(), input["size_height_width.width"].number(),
                        is_grey ? 1 : 3, input);
  input["max_objects_num_per_image"].left_out("no object is ever dropped");
  if (const Node shorter = input["size_min.min"]) {
    importer.choose_input(shorter.number(), 32 * std::round(shorter.number() * 5 / 3 / 32), 3, shorter);
    importer.set("model.resize", "letterbox", shorter);
    shorter.approximated("the input has a fixed size of 3 by 5, which images are letterboxed into");
  }
}

/// TAO's ratios are width over height. A list that holds each one's inverse keeps its order, so that stored runs
/// resume.
std::vector<double> heights_over_widths(const std::vector<double>& ratios) {
  std::vector<double> inverses;
  for (const double ratio : ratios) inverses.push_back(1 / ratio);
  return std::ranges::is_permutation(inverses, ratios) ? ratios : inverses;
}

void import_frcnn_heads(Importer& importer, Node model, Node training, Node testing) {
  importer.set("model.fpn.single_stride", model["rpn_stride"].number(16), model["rpn_stride"]);
  if (const Node anchors = model["anchor_box_config"]) {
    importer.set("model.rpn.anchor_sizes", Tree::list({Tree::list_of(anchors.numbers("scale"))}), anchors);
    importer.set("model.rpn.anchor_ratios", Tree::list_of(heights_over_widths(anchors.numbers("ratio"))), anchors);
  }
  importer.carry(model["roi_mini_batch"], "model.box_head.samples");
  importer.carry(model["roi_pooling_config.pool_size"], "model.box_head.pooled_size");
  model["roi_pooling_config.pool_size_2x"].expect("false", "RoIAlign pools to its size at once");
  for (const auto& [taos, own] : {std::pair("rpn_min_overlap", "rpn.negative_iou"),
                                  {"rpn_max_overlap", "rpn.positive_iou"},
                                  {"classifier_max_overlap", "box_head.positive_iou"},
                                  {"classifier_max_overlap", "box_head.negative_iou"},
                                  {"rpn_mini_batch", "rpn.samples"},
                                  {"rpn_nms_overlap_threshold", "rpn.nms_iou"},
                                  {"lambda_rpn_regr", "loss.rpn_box"},
                                  {"lambda_rpn_class", "loss.rpn_objectness"},
                                  {"lambda_cls_regr", "loss.box"},
                                  {"lambda_cls_class", "loss.class"}})
    importer.carry(training[taos], std::string("model.") + own);
  training["classifier_min_overlap"].expect("0", "every RoI below the positive IoU may be background");
  training["gt_as_roi"].expect("true", "the objects' own boxes always join the proposals");
  training["std_scaling"].expect("1", "the RPN's codes are not scaled");
  Tree weights = Tree::list({10, 10, 5, 5});
  for (const Node& entry : training.all("classifier_regr_std")) {
    const std::string key = entry["key"].text();
    if (const size_t index = std::string_view("xywh").find(key); key.size() == 1 && index < 4)
      weights.items()[index] = entry["value"].number();
  }
  importer.set("model.box_head.code_scales", weights, training["classifier_regr_std"]);
  carry_pair(importer, training["rpn_pre_nms_top_N"], testing["rpn_pre_nms_top_N"], "model.rpn.candidates");
  carry_pair(importer, training["rpn_nms_max_boxes"], testing["rpn_nms_max_boxes"], "model.rpn.proposals");
  importer.carry(testing["classifier_nms_max_boxes"], "model.nms.max_detections");
  importer.carry(testing["classifier_nms_overlap_threshold"], "model.nms.iou");
  importer.carry(testing["object_confidence_thres"], "model.nms.score_threshold");
}

void import_mrcnn_anchors(Importer& importer, Node model) {
  const int first = static_cast<int>(std::clamp(model["min_level"].number(2), 1.0, 5.0));
  const int per_octave = static_cast<int>(std::clamp(model["num_scales"].number(1), 1.0, 16.0));
  importer.set("model.fpn.min_stride", 1 << first, model["min_level"]);
  model["max_level"].expect("6", "the last level has a stride of 64");
  Tree sizes = Tree::list();
  for (int level = first; level <= 6; ++level) {
    Tree& own = sizes.items().emplace_back(Tree::list());
    for (int scale = 0; scale < per_octave; ++scale)
      own.items().emplace_back(model["anchor_scale"].number(8) *
                               std::exp2(level + static_cast<double>(scale) / per_octave));
  }
  importer.set("model.rpn.anchor_sizes", sizes, model["anchor_scale"]);
  Tree ratios = Tree::list();
  for (const std::vector<double>& sides : model["aspect_ratios"].number_lists())
    ratios.items().emplace_back(sides.back() / sides.front());
  if (ratios.items().empty()) return;
  importer.set("model.rpn.anchor_ratios", ratios, model["aspect_ratios"]);
  model["aspect_ratios"].approximated("each pair gives its ratio, and all anchors of a size have the same area");
}

void import_mrcnn_training(Importer& importer) {
  const Node root = importer.root;
  importer.carry(root["seed"], "seed");
  importer.carry(root["train_batch_size"], "train.batch_size");
  if (root["use_amp"].flag()) importer.set("train.precision", "fp16", root["use_amp"]);
  const double per_epoch = root["num_examples_per_epoch"].number() / std::max(root["train_batch_size"].number(2), 1.0);
  const bool counts_epochs = root["num_epochs"].number() > 0;
  const double steps =
      counts_epochs ? std::round(root["num_epochs"].number() * per_epoch) : root["total_steps"].number();
  counts_epochs ? importer.carry(root["num_epochs"], "train.epochs")
                : importer.carry(root["total_steps"], "train.steps");
  if (counts_epochs) root["total_steps"].left_out("num_epochs sets the length, as in TAO");
  if (const Node interval = root["num_steps_per_eval"]; interval && per_epoch > 0) {
    for (const char* key : {"train.validate_every", "train.checkpoint_every"})
      importer.set(key, std::max(std::round(interval.number() / per_epoch * 1e4), 1.0) / 1e4, interval);
    interval.approximated("it becomes a share of an epoch of num_examples_per_epoch images");
  }
  const double rate = root["init_learning_rate"].number(0.02);
  importer.set("train.optimizer",
               Tree::map({{"type", "sgd"},
                          {"lr", rate},
                          {"momentum", root["momentum"].number(0.9)},
                          {"weight_decay", root["l2_weight_decay"].number(1e-4)},
                          {"groups", Tree::list()}}),
               root["init_learning_rate"]);
  importer.carry(root["l1_weight_decay"], "train.optimizer.l1", 0.5);
  if (root["global_gradient_clip_ratio"].number() > 0)
    importer.carry(root["global_gradient_clip_ratio"], "train.clip_grad_norm");
  std::vector<double> milestones = root.numbers("learning_rate_steps");
  for (double& milestone : milestones) milestone = std::min(milestone / std::max(steps, 1.0), 1.0);
  importer.set("train.schedule",
               Tree::map({{"type", "step"},
                          {"warmup_steps", root["warmup_steps"].number()},
                          {"warmup_factor", std::min(root["warmup_learning_rate"].number() / rate, 1.0)},
                          {"milestones", Tree::list_of(milestones)},
                          {"factors", Tree::list_of(root.numbers("learning_rate_decay_levels"))}}),
               root["learning_rate_steps"]);
}

}  // namespace

void import_faster_rcnn(Importer& importer) {
  const Node root = importer.root;
  const Node model = root["model_config"].otherwise(root["network_config"]);
  const Node training = root["training_config"];
  const Node arch = model["arch"].otherwise(model["feature_extractor"]);
  importer.choose_backbone(arch.text("resnet18"), arch,
                           training["retrain_pruned_model"].otherwise(training["pretrained_weights"]));
  importer.freeze_blocks(model);
  import_dataset_config(importer, root["dataset_config"].otherwise(training["kitti_data_config"]));
  import_augmentation_config(importer, root["augmentation_config"].otherwise(training["data_augmentation"]));
  import_frcnn_input(importer, model["input_image_config"]);
  if (!training["enable_augmentation"].flag()) {
    importer.set("dataset.augment",
                 Tree::map({{"scale", 1}, {"horizontal_flip", 0}, {"color", Tree::map({{"probability", 0}})}}),
                 training["enable_augmentation"]);
    for (const char* name : {"augmentation_config.spatial_augmentation", "augmentation_config.color_augmentation"})
      root[name].left_out("enable_augmentation is off");
  }
  import_training_config(importer, training);
  importer.set("train.lr_per_process", true);

  const Node evaluation = root["evaluation_config"];
  const Node inference = root["inference_config"];
  const Node testing = evaluation.otherwise(inference);
  import_frcnn_heads(importer, model, training, testing);
  for (const char* name : {"rpn_pre_nms_top_N", "rpn_nms_max_boxes", "classifier_nms_max_boxes",
                           "classifier_nms_overlap_threshold", "object_confidence_thres"})
    expect_same(inference[name], testing[name]);
  for (const Node& section : {evaluation, inference})
    expect_same(section["rpn_nms_overlap_threshold"], training["rpn_nms_overlap_threshold"]);
  if (evaluation["validation_period_during_training"].number() > 0)
    importer.carry(evaluation["validation_period_during_training"], "train.validate_every");
  importer.carry(evaluation["gt_matching_iou_threshold"], "model.evaluation.iou");
  importer.set("train.best_metric", evaluation["use_voc07_11point_metric"].flag() ? "voc_ap11" : "voc_ap", evaluation);
  if (inference["images_dir"]) importer.result.inference_images = importer.path_of(inference["images_dir"]);
  inference["images_dir"].approximated("it is infer's input only where -e names this file itself; otherwise give -i");
  for (const char* name : {"detection_image_output_dir", "labels_dump_dir"})
    inference[name].left_out("infer writes overlays/ and labels/ into the folder of -o");
  inference["bbox_visualize_threshold"].left_out("give infer -t");
  importer.result.remarks.emplace_back("the box head is RoIAlign and two linear layers, not the backbone's last stage");
}

void import_mask_rcnn(Importer& importer) {
  const Node root = importer.root;
  const Node model = root["maskrcnn_config"];
  const Node data = root["data_config"];
  const std::string arch = model["arch"].text("resnet");
  const std::string depth = model["nlayers"].text("50");
  importer.choose_backbone(arch == "resnet" ? arch + depth : arch, model["arch"],
                           root["pruned_model_path"].otherwise(root["checkpoint"]));
  importer.freeze_blocks(model);
  if (const std::vector<double> size = data.numbers("image_size"); !size.empty())
    importer.choose_input(size.front(), size.back(), 3, data["image_size"]);
  import_mrcnn_anchors(importer, model);
  for (const auto& [taos, own] : {std::pair("rpn_positive_overlap", "rpn.positive_iou"),
                                  {"rpn_negative_overlap", "rpn.negative_iou"},
                                  {"rpn_batch_size_per_im", "rpn.samples"},
                                  {"rpn_fg_fraction", "rpn.positive_fraction"},
                                  {"train_rpn_nms_threshold", "rpn.nms_iou"},
                                  {"batch_size_per_im", "box_head.samples"},
                                  {"fg_fraction", "box_head.positive_fraction"},
                                  {"fg_thresh", "box_head.positive_iou"},
                                  {"bg_thresh_hi", "box_head.negative_iou"},
                                  {"test_detections_per_image", "nms.max_detections"},
                                  {"test_nms", "nms.iou"},
                                  {"rpn_box_loss_weight", "loss.rpn_box"},
                                  {"fast_rcnn_box_loss_weight", "loss.box"},
                                  {"mrcnn_weight_loss_mask", "loss.mask"}})
    importer.carry(model[taos], std::string("model.") + own);
  if (model["rpn_min_size"].number() > 0) importer.carry(model["rpn_min_size"], "model.rpn.min_size");
  model["bg_thresh_lo"].expect("0", "every RoI below the negative IoU may be background");
  model["include_mask"].expect("true", "for boxes alone, set model.type to faster_rcnn");
  expect_same(model["test_rpn_nms_thresh"], model["train_rpn_nms_threshold"]);
  if (const Node width = model["fast_rcnn_mlp_head_dim"])
    importer.set("model.box_head.hidden", Tree::list({width.number(), width.number()}), width);
  if (model["bbox_reg_weights"])
    importer.set("model.box_head.code_scales", Tree::list_of(model.numbers("bbox_reg_weights")),
                 model["bbox_reg_weights"]);
  importer.carry(model["mrcnn_resolution"], "model.mask_head.pooled_size", 0.5);
  carry_pair(importer, model["train_rpn_pre_nms_topn"], model["test_rpn_pre_nms_topn"], "model.rpn.candidates");
  carry_pair(importer, model["train_rpn_post_nms_topn"], model["test_rpn_post_nms_topn"], "model.rpn.proposals");

  importer.set("dataset.format", "tfrecord", data);
  for (const auto& [taos, own] : {std::pair("training_file_pattern", "dataset.train.labels"),
                                  {"validation_file_pattern", "dataset.val.labels"}}) {
    if (data[taos]) importer.set(own, importer.path_of(data[taos]), data[taos]);
  }
  data["val_json_file"].left_out(
      "the validation records hold the same labels, and their masks if they were made with --include_masks");
  data["eval_samples"].left_out("the whole validation split is scored");
  importer.set("dataset.crowds", data["skip_crowd_during_training"].flag(true) ? "ignore" : "keep",
               data["skip_crowd_during_training"]);
  importer.carry(model["gt_mask_size"], "dataset.mask_size");
  importer.set("dataset.augment",
               Tree::map({{"scale", 1},
                          {"horizontal_flip", data["augment_input_data"].flag() ? 0.5 : 0},
                          {"color", Tree::map({{"probability", 0}})}}),
               data["augment_input_data"]);
  import_mrcnn_training(importer);
}

}  // namespace fovea::tao
