"""The references of ViT, DINOv2 and ConvNeXt, and transformers' ResNet."""

import timm
import torch
import transformers
from classifiers import CLASSES
from reference import unsettle
from safetensors.torch import save_file

GRID = 4
IN_TIMM = (
    {f"vit_{size}": f"vit_{size}_patch16_224" for size in ("tiny", "small", "base", "large")}
    | {f"dinov2_{size}": f"vit_{size}_patch14_dinov2" for size in ("small", "base", "large")}
    | {
        f"convnext_{size}": f"convnext_{size}"
        for size in ("atto", "femto", "pico", "nano", "tiny", "small", "base", "large")
    }
)


def patch_of(backbone):
    return 14 if backbone.startswith("dinov2") else 16


def in_timm(backbone):
    """Returns the model, the function that gives its logits, and Fovea's options for it."""
    if backbone.startswith("convnext"):
        model = timm.create_model(IN_TIMM[backbone], num_classes=CLASSES)
        return model, model, {}
    side = GRID * patch_of(backbone)
    model = timm.create_model(IN_TIMM[backbone], num_classes=CLASSES, img_size=side, dynamic_img_size=True)
    options = {"position_grid": GRID, "antialias_positions": True}
    if backbone.startswith("vit"):
        return model, model, options
    model.head = torch.nn.Linear(2 * model.embed_dim, CLASSES)  # timm publishes DINOv2 without one

    def logits_of(images):
        tokens = model.forward_features(images)
        return model.head(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1))

    return model, logits_of, options


def in_transformers(backbone):
    """The same."""
    side = GRID * patch_of(backbone)
    config, options = {
        "vit_tiny": (
            transformers.ViTConfig(hidden_size=192, num_attention_heads=3, intermediate_size=768, image_size=side),
            {"position_grid": GRID, "layer_norm_eps": 1e-12},
        ),
        "dinov2_small": (
            transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=side),
            {"position_grid": GRID},
        ),
        "convnext_tiny": (transformers.ConvNextConfig(), {"layer_norm_eps": 1e-12}),
        "resnet18": (
            transformers.ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512]),
            {},
        ),
    }[backbone]
    config.num_labels = CLASSES
    model = transformers.AutoModelForImageClassification.from_config(config)
    any_size = {"interpolate_pos_encoding": True} if backbone.startswith("vit") else {}
    return model, lambda images: model(images, **any_size).logits, options


def make_block_reference(library, backbone, folder):
    """Returns the model, the function that gives its logits, and the part of a probe's request for the same."""
    torch.manual_seed(0)
    model, logits_of, options = (in_timm if library == "timm" else in_transformers)(backbone)
    unsettle(model)
    if library == "timm":
        save_file(model.state_dict(), folder / "model.safetensors")
    else:
        model.save_pretrained(folder)
    section = {"type": "classification", "backbone": backbone, "backbone_options": options}
    return model, logits_of, {"model": section, "classes": CLASSES, "weights": folder / "model.safetensors"}
