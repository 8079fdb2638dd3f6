import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

NUMBERS = ["ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large"]
NUMBERS += ["ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large"]
CATEGORIES = [0, 3, 4, 9, 20]  # 9 is never predicted, and 20 never true


def encoded(polygons):
    runs = coco_mask.merge(coco_mask.frPyObjects(polygons, 200, 240))
    return {"size": runs["size"], "counts": runs["counts"].decode()}


def random_case(seed):
    """On a coarse grid and with few scores, so that IoUs and scores tie. Some images lack truth, or results."""
    random = np.random.default_rng(seed)

    def draw(near=None):
        box = np.r_[random.integers(-1, 16, 2), random.integers(1, 15, 2)] * 8.0
        box = box if near is None else np.maximum(near + random.integers(-1, 2, 4) * 4, [-8, -8, 4, 4])
        corners = box[:2] + box[2:] * [[0, 0], [1, random.uniform(0, 0.3)], [1, 1], [random.uniform(0, 0.3), 1]]
        return box.tolist(), [corners.round(2).flatten().tolist()]

    ids = random.permutation(900)[:30].tolist()
    truth, results = [], []
    for image in ids:
        for _ in range(random.choice([0, 3, 14])):
            (box, outline), crowd = draw(), int(random.random() < 0.12)
            common = {"image_id": image, "category_id": int(random.choice(CATEGORIES[:4]))}
            area = float(coco_mask.area(encoded(outline)))
            shape = {"bbox": box, "segmentation": encoded(outline) if crowd else outline, "area": area}
            truth.append({"id": len(truth) + 1, "iscrowd": crowd, **shape, **common})
            results += [(common, draw(np.array(box))) for _ in range(random.integers(4))]
        strays = random.choice([0, 5, 260], p=[0.4, 0.5, 0.1])
        results += [({"image_id": image, "category_id": int(random.choice([0, 20]))}, draw()) for _ in range(strays)]
    labels = {
        "info": {},
        "images": [{"id": image, "file_name": f"{image}.jpg", "height": 200, "width": 240} for image in ids],
        "categories": [{"id": number, "name": f"class{number}"} for number in CATEGORIES],
        "annotations": truth,
    }
    return labels, [
        {**common, "score": int(random.integers(1, 12)) / 12, "bbox": box, "segmentation": encoded(outline)}
        for common, (box, outline) in results
        if common["category_id"] != 9
    ]


def scored(fovea, folder, labels, results, *overrides):
    (folder / "labels.json").write_text(json.dumps(labels))
    (folder / "results.json").write_text(json.dumps(results))
    (folder / "spec.yaml").write_text("model: {type: ssd}\ndataset: {val: {images: absent, labels: labels.json}}")
    fovea("evaluate", "-e", folder / "spec.yaml", "-r", folder, "--predictions", folder / "results.json", *overrides)
    return json.loads((folder / "evaluate/metrics.json").read_text())


@pytest.mark.parametrize("seed", range(6))
def test_coco_numbers_on_random_cases(fovea, tmp_path, seed):
    labels, results = random_case(seed)
    metrics = scored(fovea, tmp_path, labels, results)
    for kind, prefix, other in (("bbox", "box_", "segmentation"), ("segm", "mask_", "bbox")):
        truth = COCO(tmp_path / "labels.json")
        own = [{key: value for key, value in result.items() if key != other} for result in results]
        reference = COCOeval(truth, truth.loadRes(own), kind)
        reference.evaluate()
        reference.accumulate()
        reference.summarize()
        actual = [-1 if metrics[prefix + name] is None else metrics[prefix + name] for name in NUMBERS]
        assert reference.stats[0] > 0.02
        np.testing.assert_allclose(actual, reference.stats, atol=1e-12, rtol=0)


def test_voc_numbers_follow_the_development_kits_rules(fovea, tmp_path):
    labels, results = random_case(0)
    labels["annotations"] = [entry for entry in labels["annotations"] if not entry["iscrowd"]]
    metrics = scored(fovea, tmp_path, labels, results, "model.evaluation.classes={class3: {iou: 0.7, min_height: 30}}")
    for category, least_iou, min_height in ((0, 0.5, 0), (3, 0.7, 30)):
        truth = [entry for entry in labels["annotations"] if entry["category_id"] == category]
        own = sorted((r for r in results if r["category_id"] == category), key=lambda r: (-r["score"], r["image_id"]))
        taken, right = set(), []
        for result in own:
            near = [entry for entry in truth if entry["image_id"] == result["image_id"]]
            ious = [coco_mask.iou([result["bbox"]], [entry["bbox"]], [0])[0, 0] for entry in near]
            best = near[np.argmax(ious)] if near and max(ious) >= least_iou else None
            if (best or result)["bbox"][3] >= min_height:
                right.append(best is not None and best["id"] not in taken)
                taken |= {best["id"]} if best else set()
        recall = np.cumsum(right) / sum(entry["bbox"][3] >= min_height for entry in truth)
        precision = np.cumsum(right) / np.arange(1, len(right) + 1)
        sampled = np.mean([precision[recall >= level].max(initial=0) for level in np.arange(0, 1.1, 0.1)])
        area = np.diff(np.r_[0, recall]) @ np.maximum.accumulate(precision[::-1])[::-1]
        row = metrics["per_class"][f"class{category}"]
        assert (row["voc_ap11"], row["voc_ap"]) == pytest.approx((sampled, area), abs=1e-12)


def assert_same_masks(probe, path):
    masks, reference = probe("coco_masks", path=path), COCO(path)
    assert len(masks) == len(reference.anns)
    for image, annotations in reference.imgToAnns.items():
        for place, annotation in enumerate(annotations):
            assert bytes(masks[f"{image}/{place}"].tolist()) == reference.annToRLE(annotation)["counts"], annotation
    print(f"{len(masks)} masks are the same")


@pytest.mark.parametrize("split", ["train", "val"])
def test_masks_of_real_annotations(probe, public_data, split):
    assert_same_masks(probe, public_data / f"coco_tiny/annotations/instances_{split}2017.json")


def test_masks_of_polygons_that_cross_themselves_and_the_edges(probe, tmp_path):
    random = np.random.default_rng(0)
    rings = [random.uniform(-15, 55, (2, 2 * random.integers(3, 9))).round(index % 3) for index in range(900)]
    common = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
    labels = {
        "images": [{"id": 1, "file_name": "1.jpg", "height": 31, "width": 40}],
        "categories": [{"id": 1, "name": "thing"}],
        "annotations": [{"id": index, "segmentation": two.tolist(), **common} for index, two in enumerate(rings)],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    assert_same_masks(probe, tmp_path / "labels.json")
