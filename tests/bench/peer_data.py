"""The peer's datasets. Like Fovea's loader they give uint8 images, which are normalised on the device."""

import json
import random

import numpy as np
import torch
from cases import CAMVID_CLASSES
from PIL import Image
from torchvision.io import decode_image
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional


def read_rgb(path, decoder="torchvision"):
    return Image.open(path).convert("RGB") if decoder == "pillow" else decode_image(path, "RGB")


class Crops(torch.utils.data.Dataset):
    """Random resized crops of the JPEGs below a folder, labelled by their own folders."""

    def __init__(self, root, size, decoder="torchvision"):
        self.paths = sorted(root.rglob("*.jpg"))
        self.folders = sorted({path.parent for path in self.paths})
        self.decoder = decoder
        self.transform = v2.Compose([v2.RandomResizedCrop(size), v2.RandomHorizontalFlip(), v2.PILToTensor()])

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        path = self.paths[index]
        return self.transform(read_rgb(path, self.decoder)), self.folders.index(path.parent)


class CamVid(torch.utils.data.Dataset):
    def __init__(self, root, size):
        self.paths, self.size = sorted((root / "train").iterdir()), size

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        path = self.paths[index]
        image = functional.resize(read_rgb(path), self.size)
        mask = decode_image(path.parents[1] / "trainannot" / f"{path.stem}.png")
        mask = functional.resize(mask, self.size, v2.InterpolationMode.NEAREST_EXACT)[0].long()
        mask[mask == CAMVID_CLASSES] = 255
        return (image.flip(-1), mask.flip(-1)) if random.random() < 0.5 else (image, mask)


class Objects(torch.utils.data.Dataset):
    def __init__(self, root, size, with_masks):
        labels = json.loads((root / "annotations/instances_train2017.json").read_text())
        self.root, self.size, self.with_masks, self.images = root, size, with_masks, labels["images"]
        self.classes = sorted(category["id"] for category in labels["categories"])
        self.objects = {image["id"]: [] for image in self.images}
        for entry in labels["annotations"]:
            if not entry["iscrowd"] and min(entry["bbox"][2:]) > 1:
                self.objects[entry["image_id"]].append(entry)
        self.images = [image for image in self.images if self.objects[image["id"]]]

    def __len__(self):
        return len(self.images)

    def masks_of(self, objects, height, width):
        from pycocotools import mask

        runs = [mask.merge(mask.frPyObjects(entry["segmentation"], height, width)) for entry in objects]
        masks = torch.from_numpy(np.ascontiguousarray(mask.decode(runs).transpose(2, 0, 1)))
        return functional.resize(masks, self.size, v2.InterpolationMode.NEAREST_EXACT)

    def __getitem__(self, index):
        image = read_rgb(self.root / "train2017" / self.images[index]["file_name"])
        objects = self.objects[self.images[index]["id"]]
        height, width = image.shape[1:]
        boxes = torch.tensor([entry["bbox"] for entry in objects])
        boxes[:, 2:] += boxes[:, :2]
        boxes *= torch.tensor([self.size[1] / width, self.size[0] / height] * 2)
        target = {
            "boxes": boxes,
            "labels": torch.tensor([1 + self.classes.index(entry["category_id"]) for entry in objects]),
        }
        if self.with_masks:
            target["masks"] = self.masks_of(objects, height, width)
        image = functional.resize(image, self.size)
        if random.random() < 0.5:
            image = image.flip(-1)
            boxes[:, [0, 2]] = self.size[1] - boxes[:, [2, 0]]
            if self.with_masks:
                target["masks"] = target["masks"].flip(-1)
        return image, target


class Grids(Objects):
    """DetectNet's targets with Fovea's default coverage: [classes, 6, rows, columns] of coverage, weight and codes."""

    def __getitem__(self, index):
        image, target = super().__getitem__(index)
        rows, columns = (side // 16 for side in self.size)
        grids = np.zeros((len(self.classes), 6, rows, columns), np.float32)
        y, x = np.mgrid[:rows, :columns] * 16 + 0.5
        fine_x, fine_y = ((np.arange(4 * cells) + 0.5) / 4 for cells in (columns, rows))

        def share(centre, radii):
            inside = ((fine_x - centre[0]) / radii[0]) ** 2 + ((fine_y[:, None] - centre[1]) / radii[1]) ** 2 <= 1
            return inside.reshape(rows, 4, columns, 4).mean((1, 3))

        for box, label in sorted(
            zip(target["boxes"].numpy(), target["labels"].tolist(), strict=True), key=lambda pair: pair[0][3]
        ):
            centre, reach = (box[:2] + box[2:]) / 32, (box[2:] - box[:2]) / 32
            radii = np.maximum(0.5 * reach, 0.1)
            radii *= max(0.7 / radii.min(), 1)
            grid, covered = grids[label - 1], share(centre, radii)
            dead = share(centre, np.maximum(radii, 0.6 * radii + 0.4 * reach))
            grid[:, (dead > 0) & (dead >= grid[0])] = 0
            own = (covered > 0) & (covered >= grid[0])
            codes = np.stack([x - box[0], y - box[1], box[2] - x, box[3] - y]) / 35
            grid[:, own] = np.stack([covered, covered / max(4 * radii.prod(), 1), *codes])[:, own]
        return image, torch.from_numpy(grids)


def stack_images(samples):
    images, targets = zip(*samples, strict=True)
    return torch.stack(images), list(targets)


def endless_batches(dataset, batch, workers, device="cpu"):
    sampler = torch.utils.data.RandomSampler(dataset, num_samples=10**7)
    collate = stack_images if isinstance(dataset, Objects) and not isinstance(dataset, Grids) else None
    return iter(
        torch.utils.data.DataLoader(
            dataset, batch, sampler=sampler, num_workers=workers, collate_fn=collate, pin_memory=device != "cpu"
        )
    )
