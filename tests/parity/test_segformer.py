import json
import re
import subprocess

import numpy as np
import onnx
import pytest
import torch
from conftest import BUILD
from PIL import Image
from reference import (
    DOUBLE_TOLERANCE,
    FP32_TOLERANCE,
    assert_all_close,
    distance,
    gradients_by_reference_name,
    normalized,
    random_images,
    unsettle,
)
from safetensors.torch import load_file
from segformers import config_of
from transformers import SegformerForImageClassification, SegformerForSemanticSegmentation

CLASSES = 5


def make_reference(kind, variant, folder):
    torch.manual_seed(0)
    # At the default of 0.02, attention would be all but uniform, and a fault in it would not show.
    settings = {"drop_path_rate": 0.0, "semantic_loss_ignore_index": -1, "initializer_range": 0.1}
    maker = SegformerForSemanticSegmentation if kind == "segformer" else SegformerForImageClassification
    model = unsettle(maker(config_of(variant, CLASSES, **settings)))
    model.save_pretrained(folder)
    options = {"type": kind, "backbone": f"mit_b{variant}", "dropout": 0, "drop_path": 0}
    return model, {"model": options, "classes": CLASSES, "weights": folder / "model.safetensors"}


@pytest.mark.parametrize("size", [(64, 96), (75, 101)])
@pytest.mark.parametrize(("kind", "variant"), [("segformer", 0), ("segformer", 2), ("classification", 0)])
def test_logits_loss_and_gradients(probe, tmp_path, kind, variant, size):
    model, request = make_reference(kind, variant, tmp_path)
    images = random_images(2, *size)
    labels = torch.randint(-1, CLASSES, (2, *size)) if kind == "segformer" else torch.tensor([1, 4])
    output = probe("network", {"images": images, "labels": labels}, **request)

    logits = model.eval()(normalized(images, torch.float32)).logits
    loss = model.train()(normalized(images, torch.float32), labels=labels).loss
    print(f"logits: {distance(output['logits'], logits):.1e}, loss: {distance(output['loss'], loss):.1e}")
    assert distance(output["logits"], logits) < FP32_TOLERANCE
    assert distance(output["loss"], loss) < FP32_TOLERANCE

    model.double()(normalized(images, torch.float64), labels=labels).loss.backward()
    expected = {name: parameter.grad for name, parameter in model.named_parameters()}
    assert_all_close(gradients_by_reference_name(output, model), expected, DOUBLE_TOLERANCE)


@pytest.mark.parametrize("variant", range(6))
def test_parameter_counts(probe, variant):
    with torch.device("meta"):
        expected = SegformerForSemanticSegmentation(config_of(variant, 150)).num_parameters()
    print(f"parameters: {expected}")
    assert (
        probe("parameters", model={"type": "segformer", "backbone": f"mit_b{variant}"}, classes=150)["count"]
        == expected
    )


def renamed(weights, rules):
    for pattern, replacement in rules:
        weights = {re.sub(pattern, replacement, name): tensor for name, tensor in weights.items()}
    return weights


def joined(weights, parts, whole):
    for name in [name for name in weights if parts[0] in name]:
        weights[name.replace(parts[0], whole)] = torch.cat(
            [weights.pop(name.replace(parts[0], part)) for part in parts]
        )
    return weights


def in_the_original_naming(weights):
    def from_one(stem):
        return lambda match: f"{stem}{int(match[1]) + 1}"

    rules = [
        (r"segformer\.encoder", "backbone"),
        (r"patch_embeddings\.(\d)", from_one("patch_embed")),
        (r"block\.(\d)", from_one("block")),
        (r"layer_norm\.(\d)", from_one("norm")),
        (r"linear_c\.(\d)", from_one("linear_c")),
        (r"layer_norm_?", "norm"),
        (r"attention\.self", "attn"),
        (r"attention\.output\.dense", "attn.proj"),
        ("query", "q"),
        ("dense", "fc"),
        ("linear_fuse", "linear_fuse.conv"),
        ("batch_norm", "linear_fuse.bn"),
        ("classifier", "linear_pred"),
    ]
    return joined(renamed(weights, rules), [".key.", ".value."], ".kv.")


def in_mmsegmentations_naming(weights):
    """The backbone alone; MMSegmentation's own head is another function."""
    rules = [
        (r"segformer\.encoder\.", ""),
        (r"patch_embeddings\.(\d)\.proj", r"layers.\1.0.projection"),
        (r"patch_embeddings\.(\d)", r"layers.\1.0"),
        (r"block\.(\d)", r"layers.\1.1"),
        (r"^layer_norm\.(\d)", r"layers.\1.2"),
        (r"layer_norm_?", "norm"),
        (r"attention\.self", "attn"),
        (r"attention\.output\.dense", "attn.attn.out_proj"),
        (r"mlp\.dense1", "ffn.layers.0"),
        (r"mlp\.dwconv\.dwconv", "ffn.layers.1"),
        (r"mlp\.dense2", "ffn.layers.4"),
    ]
    backbone = {name: tensor for name, tensor in weights.items() if "decode_head" not in name}
    as_convolutions = {
        name: tensor[..., None, None] if "ffn" in name and tensor.dim() == 2 else tensor
        for name, tensor in renamed(backbone, rules).items()
    }
    return joined(as_convolutions, [".query.", ".key.", ".value."], ".attn.in_proj_")


def test_every_naming_gives_the_same_weights(probe, tmp_path):
    model, request = make_reference("segformer", 0, tmp_path)
    data = {"images": random_images(2, 32, 32), "labels": torch.zeros(2, 32, 32, dtype=torch.long)}
    expected = probe("network", data, **request)
    published = load_file(request["weights"])
    for weights, compared in [
        (model.state_dict(), "weight/"),
        ({"meta": {}, "state_dict": in_the_original_naming(published)}, "weight/"),
        (in_mmsegmentations_naming(published), "weight/backbone"),
    ]:
        torch.save(weights, tmp_path / "weights.pth")
        actual = probe("network", data, **request | {"weights": tmp_path / "weights.pth"})
        assert [key for key in expected if key.startswith(compared) and not actual[key].equal(expected[key])] == []


def test_masks_in_every_form_give_identical_metrics(fovea, public_data, tmp_path):
    """CamVid's masks, saved again by Pillow; the metrics are also worked out from the masks that infer writes."""
    colours = np.random.default_rng(0).integers(256, size=(12, 3), dtype=np.uint8)

    def with_palette(mask):
        image = Image.fromarray(mask)
        image.putpalette(colours.tobytes())  # twelve colours, so it is saved with four bits a pixel
        return image

    forms = {
        "grey": Image.fromarray,
        "palette": with_palette,
        "rgba": lambda mask: Image.fromarray(mask).convert("RGBA"),
        "grey_and_alpha": lambda mask: Image.fromarray(mask).convert("LA"),
        "16_bit": lambda mask: Image.fromarray(mask.astype(np.uint16)),
        "colour_coded": lambda mask: Image.fromarray(colours[mask]),
        "colour_coded_palette": with_palette,
    }
    truths = {path.name: np.asarray(Image.open(path)) for path in (public_data / "camvid/valannot").iterdir()}
    spec = ["-e", "configs/segformer.yaml", "-r", tmp_path, f"dataset.root={public_data}/camvid", "device=cpu"]
    small = ["model.pretrained=null", "model.backbone=resnet10", "model.input_size=[96, 128]", "model.head_width=32"]
    fovea("train", *spec, *small, "dataset.augment.crop_size=96", "train.epochs=3")

    reports = {}
    for form, encode in forms.items():
        (tmp_path / form).mkdir()
        for name, mask in truths.items():
            encode(mask).save(tmp_path / form / name)
        palette = [f"dataset.palette={colours.tolist()}"] if form.startswith("colour") else []
        fovea("evaluate", *spec, *small, f"dataset.val.labels={tmp_path / form}", *palette)
        reports[form] = json.loads((tmp_path / "evaluate/metrics.json").read_text())
    assert [form for form in forms if reports[form] != reports["grey"]] == []

    fovea("infer", *spec, *small, "-i", public_data / "camvid/val", "-o", tmp_path / "inferred")
    truth = np.stack(list(truths.values()))
    found = np.stack([Image.open(tmp_path / "inferred/masks" / name) for name in truths])[truth != 11]
    truth = truth[truth != 11]
    ious = [
        ((found == index) & (truth == index)).sum() / ((found == index) | (truth == index)).sum() for index in range(11)
    ]
    assert reports["grey"]["miou"] == pytest.approx(np.mean(ious), abs=1e-5)
    assert reports["grey"]["miou"] > 0.1

    for output in ("scores", "class_ids"):
        onnx.checker.check_model(
            fovea("export", *spec, *small, f"model.output={output}").stdout.strip(), full_check=True
        )


def test_palettes_that_number_the_same_colours_differently_are_refused(tmp_path):
    for name, palette in {"a": [0, 0, 0, 255, 0, 0], "b": [255, 0, 0, 0, 0, 0]}.items():
        Image.new("RGB", (2, 1)).save(tmp_path / f"{name}.jpg")
        mask = Image.fromarray(np.array([[0, 1]], dtype=np.uint8))
        mask.putpalette(palette)
        mask.save(tmp_path / f"{name}.png")
    (tmp_path / "spec.yaml").write_text("{model: {type: segformer}, dataset: {train: {images: ., labels: .}}}")
    refused = subprocess.run(
        [BUILD / "bin/fovea", "train", "-e", tmp_path / "spec.yaml"], capture_output=True, text=True
    )
    assert refused.returncode == 2
    assert f"[0, 0, 0] is index 0 in {tmp_path}/a.png, but 1 in {tmp_path}/b.png" in refused.stderr
