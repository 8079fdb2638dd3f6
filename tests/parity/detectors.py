"""torchvision's detectors with fresh weights, and the options that make Fovea's the same."""

import re

import torch
from reference import normalized, unsettle
from safetensors.torch import save_file
from torchvision.models import detection

CLASSES = 4
V2_HEADS = {
    "fpn": {"batch_norm": True},
    "rpn": {"depth": 2},
    "box_head": {"convolutions": [256] * 4, "batch_norm": True, "hidden": [1024]},
}
MAKERS = {
    "ssd300": detection.ssd300_vgg16,
    "ssdlite": detection.ssdlite320_mobilenet_v3_large,
    "faster_v1": detection.fasterrcnn_resnet50_fpn,
    "faster_v2": detection.fasterrcnn_resnet50_fpn_v2,
    "mask_v1": detection.maskrcnn_resnet50_fpn,
    "mask_v2": detection.maskrcnn_resnet50_fpn_v2,
}


def options_of(name):
    if name == "ssd300":
        return {"type": "ssd", "backbone": "vgg16", "loss": {"min_negatives": 0}}
    if name == "ssdlite":
        return {"type": "ssd", "lite": True, "backbone": "mobilenet_v3_large_reduced", "input_size": 320}
    kind, version = name.split("_")
    heads = V2_HEADS | ({"mask_head": {"batch_norm": True}} if kind == "mask" else {}) if version == "v2" else {}
    return {"type": f"{kind}_rcnn", "backbone": "resnet50", "rpn": {}, "box_head": {}, **heads}


def make_detector(name, images):
    """Its batch norms have the statistics of `images`, and it takes normalised images of their size as they are."""
    torch.manual_seed(0)
    model = unsettle(MAKERS[name](weights=None, weights_backbone=None, num_classes=1 + CLASSES))
    model.transform.image_mean, model.transform.image_std = [0, 0, 0], [1, 1, 1]
    if not name.startswith("ssd"):
        model.transform.min_size, model.transform.max_size = (min(images.shape[2:]),), max(images.shape[2:])
    for key, module in model.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            module.weight.data *= 0.2 if key.endswith("bn3") else 1  # else 50 fresh layers amplify rounding
    with torch.no_grad():
        model.train()(list(normalized(images, torch.float32)), reference_targets(random_objects(images), torch.float32))
    return model


def request_for(name, model, folder, rename=lambda key: key, **changes):
    save_file({rename(key): tensor for key, tensor in model.state_dict().items()}, folder / "weights.safetensors")
    options = options_of(name)
    for section, values in changes.items():
        options[section] = options.get(section, {}) | values
    return {"model": options, "classes": CLASSES, "weights": folder / "weights.safetensors"}


def published_name(key):
    """What a tensor is called in the v1 files, which are older than torchvision's present modules."""
    key = re.sub(r"(fpn\.\w+\.\d)\.0\.", r"\1.", key).replace("rpn.head.conv.0.0.", "rpn.head.conv.")
    return re.sub(r"mask_head\.(\d)\.0\.", lambda found: f"mask_head.mask_fcn{int(found[1]) + 1}.", key)


def random_objects(images):
    """Five objects in the first image and fewer in the next, as ellipses, of which one touches the far corner."""
    batch, _, height, width = images.shape
    sides = torch.randint(12, 90, (batch, 5, 2))
    corners = (torch.rand(batch, 5, 2) * (torch.tensor([width, height]) - sides)).floor()
    corners[:, 0] = torch.tensor([width, height]) - sides[:, 0]
    labels = torch.randint(CLASSES, (batch, 5))
    labels[1:, 3:] = -1
    points = torch.stack(torch.meshgrid(torch.arange(width), torch.arange(height), indexing="xy"), -1) + 0.5
    masks = ((points - (corners + sides / 2)[:, :, None, None]) / (sides / 2)[:, :, None, None]).square().sum(-1) <= 1
    boxes = torch.cat([corners, corners + sides], -1)
    return {"images": images, "boxes": boxes, "labels": labels, "masks": masks.to(torch.uint8)}


def reference_targets(objects, dtype):
    return [
        {"boxes": boxes[labels >= 0].to(dtype), "labels": labels[labels >= 0] + 1, "masks": masks[labels >= 0]}
        for boxes, labels, masks in zip(objects["boxes"], objects["labels"], objects["masks"], strict=True)
    ]
