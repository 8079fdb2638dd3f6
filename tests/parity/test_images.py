import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from reference import random_images
from torchvision.transforms.v2 import functional


def decoded_by_pillow(path):
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode == "I;16":  # Pillow's conversion clips these, where Fovea keeps the high byte
        return np.repeat((np.asarray(image) >> 8)[..., None], 3, axis=2)
    return np.asarray(image.convert("RGB"))


@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize("folder", ["pngsuite", "jpeg_variants", "exif_orientation"])
def test_decoding_equals_pillows(probe, public_data, folder):
    paths = [path for path in (public_data / folder).rglob("*") if path.suffix in {".png", ".jpg", ".ppm"}]
    for path in [path for path in paths if path.name == "monkey12.jpg"]:
        paths.remove(path)
        with pytest.raises(AssertionError, match=r"monkey12\.jpg: is a 12-bit JPEG"):
            probe("decode", paths=[path])
    decoded = probe("decode", paths=paths)
    assert len(decoded) >= 9
    for path in paths:
        np.testing.assert_allclose(decoded[str(path)].int(), decoded_by_pillow(path), atol=1, err_msg=path.name)


@pytest.mark.parametrize(
    ("operation", "amounts"),
    [
        ("adjust_brightness", [0.4, 1.6]),
        ("adjust_contrast", [0.4, 1.6]),
        ("adjust_saturation", [0.4, 1.6]),
        ("adjust_sharpness", [0.4, 1.6]),
        ("adjust_hue", [-0.3, 0, 0.1]),
        ("solarize", [100]),
        ("posterize", [5]),
        ("autocontrast", [None]),
        ("equalize", [None]),
    ],
)
def test_colour_changes_equal_torchvisions_but_for_rounding(probe, operation, amounts):
    torch.manual_seed(0)
    image = random_images(1, 60, 80)[0]
    for amount in amounts:
        actual = probe("colour", {"image": image.permute(1, 2, 0)}, operation=operation, amount=amount or 0)["image"]
        expected = getattr(functional, operation)(image, *([] if amount is None else [amount]))
        # torchvision truncates, both the grey value and the result, where Fovea rounds.
        assert (actual.permute(2, 0, 1).int() - expected.int()).abs().max() <= 2
