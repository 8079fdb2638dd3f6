"""YOLO and labelme files beside their own tools' conversions, and multi-label scores beside scikit-learn's."""

import json
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from pycocotools import mask as coco_masks
from sklearn import metrics
from timm.models import adapt_input_conv


def yolo_boxes(folder):
    """By split and stem: rows of class, left, top, right and bottom, in the pixels of 640 x 640 images."""
    boxes = {}
    for path in folder.glob("*/labels/*.txt"):
        rows = np.loadtxt(path, ndmin=2)
        centres, sizes = rows[:, 1:3] * 640, rows[:, 3:] * 640
        boxes[path.parts[-3][:3], path.stem] = np.hstack([rows[:, :1], centres - sizes / 2, centres + sizes / 2])
    return boxes


def test_yolo_to_coco_and_back_moves_no_box(fovea, public_data, tmp_path):
    original = public_data / "cones_yolo"
    fovea(
        "dataset-convert", "--from", "yolo", "--labels", original / "data.yaml", "--to", "coco", "-o", tmp_path / "coco"
    )
    spec = tmp_path / "coco/spec.yaml"
    spec.write_text("model: {type: ssd}\n" + (tmp_path / "coco/dataset.yaml").read_text())
    fovea("dataset-convert", "-e", spec, "--to", "yolo", "-o", tmp_path / "yolo")

    before, after = yolo_boxes(original), yolo_boxes(tmp_path / "yolo")
    assert before.keys() == after.keys()
    assert sum(map(len, after.values())) == 796
    largest = max(np.abs(before[key] - after[key]).max() for key in before)
    print(f"the largest change is {largest:.4f} pixels")
    assert largest <= 0.01


def converted(fovea, folder, tmp_path):
    """Each image's objects as Fovea reads them, by the image's stem."""
    fovea("dataset-convert", "--from", "labelme", "--labels", folder, "--to", "coco", "-o", tmp_path / "out")
    return objects_by_stem(tmp_path / "out/train/labels.json")


def objects_by_stem(path):
    content = json.loads(path.read_text())
    names = {category["id"]: category["name"] for category in content["categories"]}
    return {
        image["file_name"].split("/")[-1].rsplit(".", 1)[0]: [
            {**entry, "name": names[entry["category_id"]]}
            for entry in content["annotations"]
            if entry["image_id"] == image["id"] and names[entry["category_id"]] != "__ignore__"
        ]
        for image in content["images"]
    }


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def test_labelme_rectangles_equal_its_voc_boxes(fovea, public_data, tmp_path):
    example = public_data / "labelme/bbox_detection"
    found = converted(fovea, example / "data_annotated", tmp_path)
    assert len(found) == 3
    for stem, objects in found.items():
        written = ElementTree.parse(example / f"data_dataset_voc/Annotations/{stem}.xml").findall("object")
        for own, expected in zip(objects, written, strict=True):
            left, top, width, height = own["bbox"]
            edges = [float(expected.findtext(f"bndbox/{key}")) for key in ("xmin", "ymin", "xmax", "ymax")]
            assert own["name"] == expected.findtext("name")
            assert [left, top, left + width, top + height] == pytest.approx(edges, abs=0.002)


def test_labelme_instances_equal_its_coco_boxes_and_voc_masks(fovea, public_data, tmp_path):
    example = public_data / "labelme/instance_segmentation"
    found = converted(fovea, example / "data_annotated", tmp_path)
    expected = objects_by_stem(example / "data_dataset_coco/annotations.json")
    assert found.keys() == expected.keys()
    for stem, objects in found.items():
        assert [(own["name"], own["bbox"]) for own in objects] == [(own["name"], own["bbox"]) for own in expected[stem]]
        ids = np.asarray(Image.open(example / f"data_dataset_voc/SegmentationObject/{stem}.png"))
        masks = [coco_masks.decode(own["segmentation"]) > 0 for own in objects]
        for index, mask in enumerate(masks):
            number = np.bincount(ids[mask]).argmax()
            # That file has one id for a pixel, where objects may overlap.
            contested = np.any([other for other in masks if other is not mask], axis=0) | (ids == 255)
            score = iou(mask & ~contested, (ids == number) & ~contested)
            print(f"{stem} {index} {objects[index]['name']}: IoU {score:.4f}")
            assert score > 0.98


@pytest.mark.parametrize(
    ("folder", "mask_name", "names_file"),
    [
        (
            "semantic_segmentation/data_annotated",
            "../data_dataset_voc/SegmentationClass/{}.png",
            "../data_dataset_voc/class_names.txt",
        ),
        ("tutorial", "apc2016_obj3/label.png", "apc2016_obj3/label_names.txt"),
    ],
)
def test_labelme_regions_equal_its_class_masks(probe, public_data, folder, mask_name, names_file):
    folder = public_data / "labelme" / folder
    classes = (folder / names_file).read_text().splitlines()
    dataset = {"format": "labelme", "classes": classes, "train": str(folder)}
    masks = probe("masks", spec={"model": {"type": "segformer"}, "dataset": dataset})
    assert len(masks) == len(list(folder.glob("*.json")))
    for stem, mask in masks.items():
        expected = np.asarray(Image.open(folder / mask_name.format(stem)))
        own = mask.numpy().astype(np.uint8)  # ignored pixels become 255
        assert set(np.unique(own)) == set(np.unique(expected))
        for value in np.unique(expected):
            score = iou(own == value, expected == value)
            print(f"{stem} {'ignored' if value == 255 else classes[value]}: IoU {score:.4f}")
            assert score > 0.98


def drawn_with_pillow(shape, size):
    canvas = Image.new("L", size)
    draw, points = ImageDraw.Draw(canvas), [tuple(point) for point in shape["points"]]
    kind, (x, y) = shape["shape_type"], points[0]
    if kind in ("circle", "point"):
        radius = np.hypot(points[1][0] - x, points[1][1] - y) if kind == "circle" else 5
        draw.ellipse([x - radius, y - radius, x + radius, y + radius], fill=1, outline=1)
    elif kind in ("line", "linestrip"):
        draw.line(points, fill=1, width=10)
    else:
        getattr(draw, kind)(points, fill=1, outline=1)
    return np.asarray(canvas) > 0


def test_labelme_primitives_equal_pillows(fovea, public_data, tmp_path):
    folder = public_data / "labelme/primitives"
    content = json.loads((folder / "primitives.json").read_text())
    objects = converted(fovea, folder, tmp_path)["primitives"]
    for own, shape in zip(objects, content["shapes"], strict=True):
        if shape["shape_type"] == "mask":
            assert own["bbox"] == [417, 305, 100, 100]
        elif shape["shape_type"] != "rectangle":
            expected = drawn_with_pillow(shape, (content["imageWidth"], content["imageHeight"]))
            score = iou(coco_masks.decode(own["segmentation"]) > 0, expected)
            print(f"{shape['shape_type']}: IoU {score:.4f}")
            assert score > (0.98 if shape["shape_type"] in ("circle", "polygon") else 0.8)


def test_multi_label_scores_equal_scikit_learns(probe):
    generator = torch.Generator().manual_seed(0)
    presence = (torch.rand(200, 4, generator=generator) < 0.3).float()
    scores = ((0.3 * presence + 0.7 * torch.rand(200, 4, generator=generator)) * 20).round() / 20  # with ties
    own = probe("multi_label", {"scores": scores, "presence": presence})
    predicted = scores >= 0.5
    assert own["map"].item() == pytest.approx(metrics.average_precision_score(presence, scores), abs=1e-12)
    assert own["macro_f1"].item() == pytest.approx(metrics.f1_score(presence, predicted, average="macro"), abs=1e-12)
    assert own["micro_f1"].item() == pytest.approx(metrics.f1_score(presence, predicted, average="micro"), abs=1e-12)
    assert own["exact_match"].item() == pytest.approx(metrics.accuracy_score(presence, predicted), abs=1e-12)


@pytest.mark.parametrize("bands", [2, 4, 5, 7])
def test_first_filters_are_spread_as_timm_does(probe, bands):
    filters = torch.randn(8, 3, 7, 7)
    own = probe("filters", {"filters": filters}, bands=bands)["filters"]
    torch.testing.assert_close(own, adapt_input_conv(bands, filters.clone()))
