// The sections that TAO's YAML specs share.
#include <fovea/core/base/text.h>
#include <fovea/tools/tao/importer.h>

namespace fovea::tao {

namespace {

void import_optim(Importer& importer, Node training) {
  const Node optim = training["optim"];
  const std::string type = lowercase(optim["optim"].text("adamw"));
  importer.set("train.optimizer.type", type == "sgd" ? "sgd" : "adamw", optim);
  if (type != "sgd" && type != "adamw") optim["optim"].approximated("AdamW is the nearest");
  importer.set("train.optimizer.lr", optim["lr"].number(6e-5), optim["lr"]);
  importer.set("train.optimizer.weight_decay", optim["weight_decay"].number(0.01), optim["weight_decay"]);
  importer.carry(optim["momentum"], "train.optimizer.momentum");
  if (optim["betas"]) importer.set("train.optimizer.betas", Tree::list_of(optim.numbers("betas")), optim["betas"]);

  const double epochs = std::max(training["num_epochs"].number(30), 1.0);
  const std::string policy = lowercase(optim["policy"].text("linear"));
  importer.set("train.schedule.type",
               policy == "cosine"         ? "cosine"
               : policy.ends_with("step") ? "step"
                                          : "polynomial",
               optim["policy"]);
  const bool is_segformer = importer.result.kind.starts_with("segformer");
  if (policy == "cosine" && !is_segformer) {
    importer.set("train.schedule.warmup_fraction", std::min(optim["warmup_epochs"].number() / epochs, 1.0),
                 optim["warmup_epochs"]);
  } else {
    importer.set("train.schedule.warmup_fraction", is_segformer && policy == "linear" ? 0.01 : 0);
    optim["warmup_epochs"].expect("0", "TAO reads it only for a classifier's cosine policy");
  }
  if (is_segformer) importer.set("train.schedule.warmup_factor", 1e-6);
  if (!policy.ends_with("step"))
    return policy == "cosine" || policy == "linear" ? void() : optim["policy"].approximated("the rate falls linearly");
  std::vector<double> milestones = optim.numbers("policy_params.milestones");
  const double interval = is_segformer ? std::max(std::floor(epochs / 3), 1.0)
                                       : std::max(optim["policy_params.step_size"].number(30), epochs / 1000);
  for (int drop = 1; policy == "step" && drop * interval < epochs; ++drop) milestones.push_back(drop * interval);
  for (double& milestone : milestones) milestone = std::min(milestone / epochs, 1.0);
  importer.set("train.schedule.milestones", Tree::list_of(milestones), optim["policy"]);
  if (!is_segformer) importer.carry(optim["policy_params.gamma"], "train.schedule.gamma");
}

}  // namespace

void import_yaml_basics(Importer& importer) {
  const Node training = importer.root["train"];
  if (const Node folder = training["results_dir"].otherwise(importer.root["results_dir"]))
    importer.set("results_dir", importer.path_of(folder), folder);
  importer.root["results_dir"].text();
  importer.carry(training["seed"].otherwise(training["exp_config.manual_seed"]), "seed");
  // TAO's defaults name the first GPU, which here would forbid a CPU.
  if (training["num_gpus"].number(1) > 1) importer.carry(training["num_gpus"], "train.num_gpus");
  if (const std::vector<double> ids = training.numbers("gpu_ids"); !ids.empty() && ids != std::vector<double>{0}) {
    importer.set("train.gpu_ids", Tree::list_of(ids), training["gpu_ids"]);
    importer.set("train.num_gpus", ids.size(), training["gpu_ids"]);
  }
  training["num_nodes"].expect("1", "start the ranks with torchrun, mpirun or Slurm");
  if (training["precision"]) importer.set("train.precision", training["precision"].text(), training["precision"]);
  if (!importer.result.kind.ends_with('6')) return;
  importer.carry(training["num_epochs"], "train.epochs");
  importer.carry(training["validation_interval"], "train.validate_every");
  importer.carry(training["checkpoint_interval"], "train.checkpoint_every");
  importer.set("train.sync_batch_norm", true);
  import_optim(importer, training);
}

void import_yaml_augmentation(Importer& importer, Node augmentation) {
  const Node flip = augmentation["random_flip"];
  const double share = flip["enable"].flag(true) ? 1 : 0;
  importer.set("dataset.augment.horizontal_flip", share * flip["hflip_probability"].number(0.5), flip);
  importer.set("dataset.augment.vertical_flip", share * flip["vflip_probability"].number(0.5), flip);
  const Node colour = augmentation["random_color"];
  importer.set("dataset.augment.color.probability",
               colour["color_probability"].number(0.5) * (colour["enable"].flag(true) ? 1 : 0), colour);
  for (const std::string name : {"brightness", "contrast", "saturation", "hue"})
    importer.set("dataset.augment.color." + name, colour[name].number(name == "hue" ? 0 : 0.3), colour[name]);
  augmentation["random_rotate"].left_out("Fovea does not turn these images by right angles");
  augmentation["with_random_blur"].expect("false", "Fovea does not blur");
  for (const std::string name : {"mean", "std"}) {
    if (augmentation[name])
      importer.set("model." + name, Tree::list_of(augmentation.numbers(name)), augmentation[name]);
  }
}

}  // namespace fovea::tao
