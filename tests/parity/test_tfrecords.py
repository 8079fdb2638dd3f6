import io
import json
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from tfrecords import read_shard, write_shard

CLASSES = ["car", "cyclist", "pedestrian"]
CORNERS = {"x1": "xmin", "y1": "ymin", "x2": "xmax", "y2": "ymax"}


@pytest.fixture
def kitti(public_data):
    """For each frame: its image, and its objects' names and boxes."""
    frames = {}
    for image in sorted((public_data / "kitti_tiny/training/image_2").iterdir())[:12]:
        lines = (image.parent.parent / "label_2" / f"{image.stem}.txt").read_text().lower().splitlines()
        objects = [(line.split()[0], [float(word) for word in line.split()[4:8]]) for line in lines]
        frames[image.stem] = image, [entry for entry in objects if entry[0] in CLASSES]
    return frames


def features_of(schema, image, objects):
    width, height = Image.open(image).size
    names = [name.encode() for name, _ in objects]
    boxes = np.array([box for _, box in objects]).reshape(-1, 4)
    shares = boxes / [width, height, width, height]
    if schema == "objects":
        return {
            "image/width": [width],
            "image/height": [height],
            "image/filename": [image.name.encode()],
            "image/encoded": [image.read_bytes()],
            "image/object/class/text": names,
            "image/object/class/label": [1 + CLASSES.index(name) for name, _ in objects],
        } | {f"image/object/bbox/{key}": shares[:, index].tolist() for index, key in enumerate(CORNERS.values())}
    features = {"frame/id": [f"image_2/{image.stem}".encode()], "frame/width": [width], "frame/height": [height]}
    if schema == "ssd":
        features["frame/encoded"] = [image.read_bytes()]
        features["target/object_class_id"] = [1.0 + CLASSES.index(name) for name, _ in objects]
    else:
        features["target/object_class"] = names
    corners = shares if schema == "ssd" else boxes
    return features | {f"target/coordinates_{key}": corners[:, index].tolist() for index, key in enumerate(CORNERS)}


@pytest.mark.parametrize("schema", ["detectnet", "ssd", "objects"])
def test_records_of_another_writer_give_their_labels(fovea, kitti, public_data, tmp_path, schema):
    examples = [features_of(schema, *frame) for frame in kitti.values()]
    write_shard(tmp_path / "shard-0", examples[:5])
    write_shard(tmp_path / "shard-1", examples[5:])
    source = ["--from", "tfrecord", "--labels", tmp_path / "shard-*", "--images", public_data / "kitti_tiny/training"]
    fovea("dataset-convert", *source, "--to", "coco", "-o", tmp_path / "out", f"dataset.classes={CLASSES}")
    coco = COCO(tmp_path / "out/train/labels.json")
    assert len(coco.imgs) == len(kitti)
    for (image, objects), entry in zip(kitti.values(), coco.imgs.values(), strict=True):
        assert (tmp_path / "out/train/images" / entry["file_name"]).read_bytes() == image.read_bytes()
        found = coco.imgToAnns[entry["id"]]
        assert [coco.cats[one["category_id"]]["name"] for one in found] == [name for name, _ in objects]
        for one, (_, (left, top, right, bottom)) in zip(found, objects, strict=True):
            assert one["bbox"] == pytest.approx([left, top, right - left, bottom - top], abs=1e-3)


@pytest.mark.parametrize("schema", ["detectnet", "ssd", "objects"])
def test_another_reader_finds_the_labels_in_foveas_records(fovea, kitti, public_data, tmp_path, schema):
    (tmp_path / "list.txt").write_text("\n".join(kitti))
    root = public_data / "kitti_tiny/training"
    source = ["--from", "kitti", "--images", root / "image_2", "--labels", root / "label_2"]
    target = ["--to", "tfrecord", "--schema", schema, "--shards", 50, "-o", tmp_path / "out"]
    classes = [f"dataset.classes={CLASSES}", "dataset.ignore_classes=[]"]
    fovea("dataset-convert", *source, "--list", tmp_path / "list.txt", *target, *classes)
    shards = sorted((tmp_path / "out/train").glob("*.tfrecord"))
    for shard, frame in zip(shards, kitti.values(), strict=True):
        (record,) = read_shard(shard)
        for key, expected in features_of(schema, *frame).items():
            if key == "frame/id":
                assert record[key] == [frame[0].stem.encode()]
            else:
                assert record.get(key, []) == pytest.approx(expected, rel=1e-6), key


def test_masks_come_through_taos_converter_as_pycocotools_draws_them(fovea, public_data, tmp_path):
    labels = min((public_data / "coco_tiny").rglob("*val*.json"))
    coco = COCO(labels)
    images = next((public_data / "coco_tiny").rglob(next(iter(coco.imgs.values()))["file_name"])).parent
    fovea(
        "mask_rcnn", "dataset_convert", "-i", images, "-a", labels, "-o", tmp_path, "-t", "val", "-s", 2, "-r", tmp_path
    )
    by_name = defaultdict(list)
    for one in coco.anns.values():
        by_name[coco.imgs[one["image_id"]]["file_name"]].append(one)
    records = [record for index in range(2) for record in read_shard(tmp_path / f"val-0000{index}-of-00002.tfrecord")]
    assert len(records) == len(coco.imgs)
    for record in records:
        objects = by_name[record["image/filename"][0].decode()]
        assert record.get("image/object/class/label", []) == [one["category_id"] for one in objects]
        assert record.get("image/object/is_crowd", []) == [one["iscrowd"] for one in objects]
        for png, one in zip(record.get("image/object/mask", []), objects, strict=True):
            assert np.array_equal(np.asarray(Image.open(io.BytesIO(png))), coco.annToMask(one))
    last = json.loads((tmp_path / "status.json").read_text().splitlines()[-1])
    assert (last["status"], last["kpi"]["num_images"]) == ("SUCCESS", len(coco.imgs))
