"""Writes a synthetic dataset of the size of COCO's train2017, with a spec that reads it and trains one step.

usage: large_coco.py FOLDER ANY_640x480_JPEG
"""

import json
import os
import random
import shutil
import sys
from pathlib import Path

IMAGES, POLYGONS, CORNERS, LINKS_PER_FILE = 118_000, 860_000, 28, 50_000
SPEC = """results_dir: run
model: {type: ssd, backbone: resnet10, input_size: 64}
dataset: {train: {images: images, labels: labels.json}}
train: {steps: 1}
"""

folder = Path(sys.argv[1])
(folder / "images").mkdir(parents=True)
names = [f"{index:012}.jpg" for index in range(IMAGES)]
for index, name in enumerate(names):
    if index % LINKS_PER_FILE == 0:
        original = shutil.copy(sys.argv[2], folder / "images" / name)
    else:
        os.link(original, folder / "images" / name)

random.seed(0)
outlines = [[round(random.uniform(100, 400), 2) for _ in range(2 * CORNERS)] for _ in range(1000)]
shapes = [json.dumps({"segmentation": [ring], "area": 2765.1486, "bbox": [100.25] * 4})[1:-1] for ring in outlines]
images = [{"id": index, "file_name": name, "width": 640, "height": 480} for index, name in enumerate(names)]
categories = [{"id": index, "name": f"class {index}"} for index in range(80)]
with (folder / "labels.json").open("w") as labels:
    labels.write(json.dumps({"images": images, "categories": categories})[:-1] + ', "annotations": [')
    for index in range(POLYGONS):
        owner = f'"id": {index}, "image_id": {random.randrange(IMAGES)}, "category_id": {index % 80}, "iscrowd": 0'
        labels.write(f"{',' if index else ''}{{{shapes[index % len(shapes)]}, {owner}}}")
    labels.write("]}")
(folder / "spec.yaml").write_text(SPEC)
(folder / "none.json").write_text("[]")
