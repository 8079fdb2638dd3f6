import onnxruntime
import pytest
import torch
from block_backbones import GRID, IN_TIMM, in_timm, make_block_reference, patch_of
from classifiers import CLASSES
from reference import DOUBLE_TOLERANCE, FP32_TOLERANCE, assert_all_close, distance, normalized, random_images

SMALLEST = [("timm", name) for name in ("vit_tiny", "dinov2_small", "convnext_atto")]
IN_TRANSFORMERS = [("transformers", name) for name in ("vit_tiny", "dinov2_small", "convnext_tiny", "resnet18")]


def gradients_by_value(model):
    """Fovea keeps apart the three projections that timm stacks."""
    gradients = {}
    for name, parameter in model.named_parameters():
        if parameter.grad is not None:
            parts = 3 if ".qkv." in name else 1
            for value, gradient in zip(parameter.chunk(parts), parameter.grad.chunk(parts), strict=True):
                gradients[value.detach().float().numpy().tobytes()] = (f"{name} {len(gradients)}", gradient)
    return gradients


@pytest.mark.parametrize(("library", "backbone"), SMALLEST + IN_TRANSFORMERS)
def test_logits_at_any_size_and_gradients(probe, tmp_path, library, backbone):
    model, logits_of, request = make_block_reference(library, backbone, tmp_path)
    patch, labels = patch_of(backbone), torch.randint(CLASSES, (2,))
    for rows, columns in ((3, 7), (GRID, GRID)):
        images = random_images(2, rows * patch, columns * patch)
        output = probe("network", {"images": images, "labels": labels}, **request)
        model.eval()
        error = distance(output["logits"], logits_of(normalized(images, torch.float32)))
        print(f"logits: {error:.1e}")
        assert error < FP32_TOLERANCE

    # Both libraries resize positions in FP32, so gradients in double are compared at the stored size.
    model.train().double()
    torch.nn.functional.cross_entropy(logits_of(normalized(images, torch.float64)), labels).backward()
    expected = gradients_by_value(model)
    actual = {
        expected[output[key.replace("gradient/", "weight/")].numpy().tobytes()][0]: gradient
        for key, gradient in output.items()
        if key.startswith("gradient/")
    }
    assert_all_close(actual, dict(expected.values()), DOUBLE_TOLERANCE)


@pytest.mark.full
@pytest.mark.parametrize("backbone", IN_TIMM)
def test_every_size_has_timms_parameters(probe, backbone):
    with torch.device("meta"):
        model, _, options = in_timm(backbone)
    section = {"type": "classification", "backbone": backbone, "backbone_options": options}
    count = probe("parameters", model=section, classes=CLASSES)["count"]
    assert count == sum(parameter.numel() for parameter in model.parameters())


@pytest.mark.parametrize(("library", "backbone"), [*SMALLEST[::2], IN_TRANSFORMERS[1]])
def test_the_export_gives_the_references_scores(fovea, shapes_spec, tmp_path, library, backbone):
    model, logits_of, request = make_block_reference(library, backbone, tmp_path)
    height, width = 4 * patch_of(backbone), 6 * patch_of(backbone)
    network = [f"model.{key}={value}" for key, value in request["model"].items()]
    network += [f"model.pretrained={request['weights']}", f"model.input_size=[{height}, {width}]"]
    unchanged = ["train.optimizer={type: sgd, lr: 1e-30}", "train.epochs=null", "train.steps=1"]
    fovea(
        "train",
        "-e",
        shapes_spec,
        "-r",
        tmp_path / "run",
        *unchanged,
        *network,
        "dataset.classes=[a, b, c, d, e, f, g]",
    )
    session = onnxruntime.InferenceSession(
        fovea("export", "-m", tmp_path / "run/checkpoints/best.safetensors").stdout.strip()
    )
    model.eval()
    for batch in (1, 3):
        images = random_images(batch, height, width)
        (scores,) = session.run(None, {"images": images.float().numpy()})
        assert (
            distance(torch.from_numpy(scores), logits_of(normalized(images, torch.float32)).softmax(1)) < FP32_TOLERANCE
        )
