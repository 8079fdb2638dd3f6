import numpy as np
import pytest
import torch
from sklearn.cluster import DBSCAN
from torchvision.ops import box_iou

STRIDE, ROWS, COLUMNS = 16, 9, 14
CLASSES = [
    {"center": [0.5, 0.5], "radius": [0.4, 0.4], "min_radius": 1.0, "dead_zone": 0.67},
    {"center": [0.4, 0.7], "radius": [1.0, 0.8], "min_radius": 0.3, "dead_zone": 0.4},
]


def share_inside(cell, centre, radii):
    points = [cell + np.array([x + 0.5, y + 0.5]) / 4 for x in range(4) for y in range(4)]
    return sum((((point - centre) / radii) ** 2).sum() <= 1 for point in points) / 16


def draw_slowly(boxes, settings):
    """One class of one image, box by box and cell by cell."""
    coverage, weights, codes = np.zeros((ROWS, COLUMNS)), np.zeros((ROWS, COLUMNS)), np.zeros((4, ROWS, COLUMNS))
    for box in sorted(boxes, key=lambda box: box[3]):
        low, high = box[:2] / STRIDE, box[2:] / STRIDE
        centre = low + settings["center"] * (high - low)
        reach = np.minimum(centre - low, high - centre)
        radii = np.maximum(settings["radius"] * reach, 0.1)
        if radii.min() < settings["min_radius"]:
            radii *= settings["min_radius"] / radii.min()
        dead_radii = np.maximum(radii, (1 - settings["dead_zone"]) * radii + settings["dead_zone"] * reach)
        for row, column in np.ndindex(ROWS, COLUMNS):
            dead = share_inside([column, row], centre, dead_radii)
            if dead > 0 and dead >= coverage[row, column]:
                coverage[row, column] = weights[row, column] = 0
            covered = share_inside([column, row], centre, radii)
            if covered > 0 and covered >= coverage[row, column]:
                coverage[row, column], weights[row, column] = covered, covered / max(4 * radii.prod(), 1)
                x, y = STRIDE * column + 0.5, STRIDE * row + 0.5
                codes[:, row, column] = np.array([x - box[0], y - box[1], box[2] - x, box[3] - y]) / 35
    return coverage, weights, codes


def test_targets_equal_the_slow_rasteriser(probe):
    torch.manual_seed(0)
    corners = torch.rand(3, 16, 2) * torch.tensor([170, 100])
    boxes = torch.cat([corners, corners + 2 + torch.rand(3, 16, 2) ** 2 * 110], 2)
    labels = torch.randint(-2, 2, (3, 16))
    output = probe("grid_targets", {"boxes": boxes, "labels": labels}, classes=CLASSES, rows=ROWS, columns=COLUMNS)
    centres = (np.array(list(np.ndindex(ROWS, COLUMNS)))[:, None, ::-1] + 0.5) * STRIDE
    for image, label in np.ndindex(3, 2):
        own, regions = (boxes[image][labels[image] == wanted].double().numpy() for wanted in (label, -2))
        coverage, weights, codes = draw_slowly(own, CLASSES[label])
        assert coverage.any()
        np.testing.assert_array_equal(output["coverage"][image, label], coverage)
        np.testing.assert_allclose(output["box_weights"][image, label], weights, rtol=1e-4)
        np.testing.assert_allclose(output["codes"][image, label][:, coverage > 0], codes[:, coverage > 0], atol=1e-5)
        ignored = ((centres >= regions[:, :2]) & (centres <= regions[:, 2:])).all(2).any(1).reshape(ROWS, COLUMNS)
        np.testing.assert_array_equal(output["counts"][image, label], (coverage > 0) | ~ignored)


@pytest.mark.parametrize(("eps", "min_samples"), [(0.15, 1), (0.3, 1), (0.25, 3), (0.4, 6)])
def test_dbscan(probe, eps, min_samples):
    torch.manual_seed(min_samples)
    corners = (torch.rand(25, 2) * 200)[torch.randint(25, (400,))]
    boxes = (torch.cat([corners, corners + 40], 1) + torch.randn(400, 4) * 3).double()
    weights = torch.rand(400, dtype=torch.float64)
    labels = probe("dbscan", {"boxes": boxes, "weights": weights}, eps=eps, min_samples=min_samples)["labels"]
    reference = DBSCAN(eps=eps, min_samples=min_samples, metric="precomputed")
    expected = reference.fit_predict((1 - box_iou(boxes, boxes)).clamp_min(0), sample_weight=weights.numpy())
    assert expected.max() > 3
    assert labels.tolist() == expected.tolist()
