#include <fovea/models/backbone_kind.h>
#include <fovea/models/model_options.h>

namespace fovea {

void ModelOptions::declare(Fields& fields) {
  fields.add("type", type, "The network.");
  fields.add_choice(
      "backbone", backbone, backbones().names(),
      "The feature extractor. Unset, the one that `pretrained` was made for, where that is a Hugging Face name.");
  fields.add("backbone_options", backbone_options,
             "The backbone's own keys. Of the built-in ones, ViT, DINOv2 and ConvNeXt have some.");
  fields.add("pretrained", pretrained,
             "A backbone, a whole network or a Fovea checkpoint to start from. Unset, training starts from scratch.");
  fields.add("inherit", inherit,
             "Whether the keys that the spec leaves unset come from `pretrained`, where that is a Fovea checkpoint.");
  fields.add("input_size", input_size, "Height and width.", between(32, 16384));
  fields.add("grayscale", grayscale,
             "Whether the network sees only each image's luma. Its export then has one input channel.");
  fields.add("resize", resize,
             "How an image is brought to `input_size` for evaluation and inference. Only classifiers take "
             "`center_crop`, and only segmenters `tiles`.");
  fields.add("crop_fraction", crop_fraction, "The share of each side that `center_crop` keeps.", between(0.1, 1));
  fields.add("mean", mean, "Subtracted from red, green and blue, on the scale of 0 to 1.", between(0, 1));
  fields.add("std", deviation, "What they are then divided by.", {.low = 0, .high = 1, .includes_low = false});
  fields.add(
      "freeze", freeze,
      "How many of the backbone's stages, one per stride, do not learn. Of ViT, DINOv2 and ConvNeXt, how many blocks.",
      at_least(0));
  fields.add("freeze_batch_norm", freeze_batch_norm, "Whether the backbone's batch norms stay as they were loaded.");
  fields.add("batch_norm_eps", batch_norm_eps,
             "For the backbone. Unset, it is the one that the pretrained weights' library uses.", above(0));
  fields.add("drop_path", drop_path,
             "Stochastic depth at the last block. Unset, 0.2 for EfficientNet, 0.1 for MiT and 0 for the rest.",
             fraction_below_one);
  fields.require(
      "drop_path", [this] { return drop_path.value_or(0) == 0 || backbones().make(backbone)->has_drop_path(); },
      "is set, but this backbone has no stochastic depth", "leave it out");
  // Which keys there are is known only once the backbone has been read. Their defaults go into the resolved spec.
  const auto resolve_backbone_options = [this] {
    backbone_options = fields_of(*read_backbone_kind(*this)).write();
    return true;
  };
  fields.require("backbone_options", resolve_backbone_options, "");
}

}  // namespace fovea
