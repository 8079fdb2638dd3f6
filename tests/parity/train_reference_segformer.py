"""Trains Hugging Face's SegFormer-B0 from scratch by the recipe of a finished Fovea run, and prints its mIoU.

usage: train_reference_segformer.py RESULTS_DIR/spec.yaml

It covers what docs/networks.md compares: AdamW, a polynomial schedule, cross-entropy, and images of the input's size.
"""

import random
import sys
import time
from pathlib import Path

import numpy as np
import torch
import yaml
from PIL import Image
from reference import normalized
from segformers import config_of
from torch.nn.functional import interpolate
from torchvision.transforms import v2
from transformers import SegformerForSemanticSegmentation


def read_split(dataset, name):
    images, labels = (Path(dataset["root"]) / dataset[name][0][key] for key in ("images", "labels"))
    return [
        (v2.functional.pil_to_tensor(Image.open(path)), torch.tensor(np.asarray(Image.open(labels / path.name))))
        for path in sorted(images.iterdir())
    ]


def augmented(image, mask, options, void):
    zoom = random.uniform(*options["scale"])
    size = [round(side * zoom) for side in mask.shape]
    image = v2.functional.resize(image, size, antialias=False)
    mask = interpolate(mask[None, None], size, mode="nearest-exact")[0, 0]
    height, width = options["crop_size"]
    for _ in range(10):
        top, left = random.randint(0, size[0] - height), random.randint(0, size[1] - width)
        window = (..., slice(top, top + height), slice(left, left + width))
        counts = mask[window].flatten().bincount(minlength=void)[:void]
        if counts.max() <= options["max_class_share"] * counts.sum():
            break
    image, mask = image[window], mask[window]
    if random.random() < options["horizontal_flip"]:
        image, mask = image.flip(-1), mask.flip(-1)
    for change in random.sample(["brightness", "contrast", "saturation", "hue"], 4):
        if random.random() < options["color"]["probability"]:
            image = v2.ColorJitter(**{change: options["color"][change]})(image)
    return image, mask


def mean_iou(model, samples, classes):
    confusion = torch.zeros(classes * classes, dtype=torch.long)
    with torch.no_grad():
        for image, mask in samples:
            logits = model.eval()(normalized(image[None], torch.float32)).logits
            found = interpolate(logits, mask.shape, mode="bilinear").argmax(1)[0]
            confusion += (mask.long() * classes + found)[mask < classes].bincount(minlength=classes * classes)
    matrix = confusion.view(classes, classes)
    return (matrix.diag() / (matrix.sum(0) + matrix.sum(1) - matrix.diag()))[matrix.sum(1) > 0].mean().item()


def main():
    spec = yaml.safe_load(Path(sys.argv[1]).read_text())
    dataset, train, settings = spec["dataset"], spec["train"], spec["train"]["optimizer"]
    random.seed(spec["seed"])
    torch.manual_seed(spec["seed"])
    classes, void, batch = len(dataset["classes"]), dataset["ignore_index"], train["batch_size"]
    model = SegformerForSemanticSegmentation(config_of(0, classes, semantic_loss_ignore_index=void))
    groups = [
        {
            "params": [parameter],
            "lr": settings["lr"] * (settings["groups"][0]["lr_scale"] if name.startswith("decode_head") else 1),
            "weight_decay": settings["weight_decay"] if parameter.dim() > 1 else 0,
        }
        for name, parameter in model.named_parameters()
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    samples = read_split(dataset, "train")
    total = train["epochs"] * (len(samples) // batch)
    warmup = total // 20
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: 0.01 + 0.99 * step / warmup if step < warmup else (total - step) / (total - warmup)
    )
    started = time.monotonic()
    for epoch in range(train["epochs"]):
        random.shuffle(samples)
        for start in range(0, len(samples) - batch + 1, batch):
            pairs = [augmented(*sample, dataset["augment"], void) for sample in samples[start : start + batch]]
            images, masks = map(torch.stack, zip(*pairs, strict=True))
            loss = model(normalized(images, torch.float32), labels=masks.long()).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        print(f"epoch {epoch + 1}: loss {loss.item():.4f} after {time.monotonic() - started:.0f} s", flush=True)
    print(f"val miou {mean_iou(model, read_split(dataset, 'val'), classes):.4f}")


if __name__ == "__main__":
    main()
