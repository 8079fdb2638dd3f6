"""The reference classifiers, and a PyTorch training loop for them."""

import timm
import torch
import torchvision
from reference import normalized, unsettle
from safetensors.torch import save_file

CLASSES = 7
TIMM_NAMES = {
    "resnet18": "resnet18",
    "resnet50": "resnet50",
    "mobilenet_v2": "mobilenetv2_100",
    "mobilenet_v3_large": "mobilenetv3_large_100",
    "mobilenet_v3_small": "mobilenetv3_small_100",
    "efficientnet_b0": "efficientnet_b0",
    "vgg16": "vgg16",
}


def make_reference(library, backbone, folder, branch_scale=1.0):
    """Returns the model, and the part of a probe's request that gives Fovea the same one. `branch_scale` multiplies
    the residual branch of each bottleneck."""
    torch.manual_seed(0)
    if library == "timm":
        model = timm.create_model(TIMM_NAMES[backbone], num_classes=CLASSES)
    elif backbone == "resnet10":
        model = torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1, 1, 1, 1], num_classes=CLASSES)
    else:
        model = torchvision.models.get_model(backbone, num_classes=CLASSES)
    for module in unsettle(model).modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 0.1  # torchvision's MobileNetV3 has 0.01, too slow for a short run
        if isinstance(module, torchvision.models.resnet.Bottleneck):
            module.bn3.weight.data *= branch_scale
    save_file(model.state_dict(), folder / "weights.safetensors")
    options = {"type": "classification", "backbone": backbone, "dropout": 0, "drop_path": 0}
    return model, {"model": options, "classes": CLASSES, "weights": folder / "weights.safetensors"}


def train_reference(model, optimizer, images, labels, *, schedule=None, clip=None, accumulate=1, smoothing=0.0):
    """Returns the weights under Fovea's names."""
    for index, (batch, truth) in enumerate(zip(images, labels, strict=True)):
        loss = torch.nn.functional.cross_entropy(
            model(normalized(batch, torch.float64)), truth, label_smoothing=smoothing
        )
        (loss / accumulate).backward()
        if (index + 1) % accumulate == 0:
            if clip:
                torch.nn.utils.clip_grad_norm_(model.parameters(), clip)
            optimizer.step()
            optimizer.zero_grad()
            if schedule:
                schedule.step()
    weights = {name: tensor for name, tensor in model.state_dict().items() if tensor.is_floating_point()}
    heads = list(dict.fromkeys(name.rpartition(".")[0] for name in weights if name.startswith(("fc.", "classifier."))))
    renamed = {head: f"head.hidden.{index}" for index, head in enumerate(heads[:-1])} | {heads[-1]: "head.output"}
    return {
        f"{renamed.get(module, 'backbone.' + module)}.{kind}": weights[f"{module}.{kind}"]
        for module, _, kind in (name.rpartition(".") for name in weights)
    }


def learned(weights):
    return {name: tensor for name, tensor in weights.items() if not name.startswith("normalize.")}
