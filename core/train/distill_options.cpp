#include <fovea/core/train/distill_options.h>

namespace fovea::experimental {

void DistillOptions::declare(Fields& fields) {
  fields.add("teacher", teacher, "A Fovea checkpoint or a published model to learn from, besides the labels.");
  fields.add("logits", logits,
             "The weight of matching its class probabilities. Unset, 1 where both are classifiers or both segmenters "
             "and the teacher has every class, and otherwise 0.",
             at_least(0));
  fields.add("features", features,
             "The weight of matching its backbone's feature maps. Unset, 1 where `logits` is 0, and otherwise 0.",
             at_least(0));
  fields.add("temperature", temperature, "Divides the logits of both, so that unlikely classes count.", above(0));
  fields.add("input_size", input_size, "The teacher's height and width. Unset, its own.", between(32, 16384));
  fields.add("unlabeled", unlabeled, "Folders of images without labels, which only the teacher judges.");
  fields.add("unlabeled_batch_size", unlabeled_batch_size,
             "How many of them join each batch. Unset, `train.batch_size`.", between(1, 65536));
  fields.require(
      "unlabeled", [this] { return unlabeled.empty() || teacher; }, "is set, but there is no teacher",
      "set train.distill.teacher; on the command line, train.distill.unlabeled=[] leaves the images out");
  fields.require(
      "features", [this] { return !teacher || logits != 0.0 || features != 0.0; },
      "is 0, as is logits, so the teacher would teach nothing");
}

}  // namespace fovea::experimental
