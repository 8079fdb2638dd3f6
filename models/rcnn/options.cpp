#include <fovea/models/rcnn/options.h>

namespace fovea::experimental {

void SamplingOptions::declare(Fields& fields) {
  fields.add("positive_iou", positive_iou, "With this IoU or more, it learns the object.", between(0.01, 1));
  fields.add("negative_iou", negative_iou, "Below it, the background.", between(0.01, 1));
  fields.add("samples", samples, "How many of an image learn in a step.", at_least(1));
  fields.add("positive_fraction", positive_fraction, "The most of them that are objects.", between(0.001, 1));
  fields.require("negative_iou", [this] { return negative_iou <= positive_iou; }, "is above positive_iou");
}

void RpnOptions::declare(Fields& fields) {
  fields.add("depth", depth, "Its 3x3 convolutions. torchvision's v2 has 2.", between(1, 16));
  fields.add("anchor_sizes", anchor_sizes,
             "In pixels: one for each level, or a list of equal length for each. Unset, 8 times the level's stride.",
             at_least(2));
  fields.add("anchor_ratios", anchor_ratios, "Height over width.", between(0.01, 100));
  sampling.declare(fields);
  fields.add("candidates", candidates, "The best anchors of each level that enter NMS, in training and in prediction.",
             at_least(1));
  fields.add("nms_iou", nms_iou, "Within a level.", probability);
  fields.add("min_size", min_size, "The least side of a proposal, in pixels.", above(0));
  fields.add("proposals", proposals, "Of an image, in training and in prediction.", at_least(1));
  fields.require("anchor_ratios", [this] { return !anchor_ratios.empty(); }, "is empty");
  fields.require(
      "anchor_sizes",
      [this] {
        return std::ranges::all_of(anchor_sizes, [this](const auto& sizes) {
          return !sizes.empty() && sizes.size() == anchor_sizes[0].size();
        });
      },
      "must have equally many for every level, since the levels share one head");
}

void PoolingOptions::declare(Fields& fields) {
  fields.add("sampling_ratio", samples, "RoIAlign's points along a side of each bin; 0 takes about one per cell.",
             between(0, 16));
  fields.add("canonical_size", canonical_size, "A RoI of this side, up to twice it, reads the level of stride 16.",
             above(0));
}

void BoxHeadOptions::declare(Fields& fields) {
  fields.add("pooled_size", pooled_size, "Bins a side.", between(1, 64));
  fields.add("convolutions", convolutions, "The widths of 3x3 convolutions before the hidden layers.",
             between(1, 4096));
  fields.add("batch_norm", batch_norm, "After each convolution, as in torchvision's v2.");
  fields.add("hidden", hidden, "The widths of its linear layers.", between(1, 65536));
  sampling.declare(fields);
  fields.add("code_scales", code_scales, "They multiply a box's x, y, width and height codes.", above(0));
  fields.add("min_size", min_size, "The least side of a detection, in pixels.", at_least(0));
}

void MaskHeadOptions::declare(Fields& fields) {
  fields.add("pooled_size", pooled_size, "Bins a side. Masks have twice as many.", between(1, 64));
  fields.add("convolutions", convolutions, "The widths of its 3x3 convolutions.", between(1, 4096));
  fields.add("batch_norm", batch_norm, "After each convolution, as in torchvision's v2.");
  fields.add("threshold", threshold, "A pixel belongs to the object above this probability.", fraction_below_one);
}

void RcnnLossOptions::declare(Fields& fields) {
  fields.add("rpn_objectness", rpn_objectness, "The weight of the RPN's objectness term.", at_least(0));
  fields.add("rpn_box", rpn_box, "The weight of the RPN's box term.", at_least(0));
  fields.add("class", classification, "The weight of the box head's class term.", at_least(0));
  fields.add("box", box, "The weight of the box head's box term.", at_least(0));
  fields.add("mask", mask, "The weight of Mask R-CNN's mask term.", at_least(0));
  fields.add("class_weights", class_weights,
             "By class name, for the class term; the others and the background weigh 1.", at_least(0));
  fields.add("box_beta", box_beta, "Where both smooth L1 losses turn from square to linear.", at_least(0));
}

void RcnnOptions::declare(Fields& fields) {
  fields.add("fpn", fpn, "");
  fields.add("rpn", rpn, "");
  fields.add("pooling", pooling, "");
  fields.add("box_head", box_head, "");
  fields.add("loss", loss, "");
  fields.add("nms", nms, "");
}

}  // namespace fovea::experimental
