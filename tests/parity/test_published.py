"""Real weights from the Hub, on real photos."""

import json

import pytest
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image
from reference import FP32_TOLERANCE, distance, normalized, random_images
from safetensors.torch import load_file, save_file

pytestmark = pytest.mark.full


def reference_probabilities(name, paths):
    photos = [Image.open(path).convert("RGB") for path in paths]
    if name.startswith("timm/"):
        model = timm.create_model(f"hf_hub:{name}", pretrained=True).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return model(torch.stack([transform(photo) for photo in photos])).softmax(1)
    inputs = transformers.AutoImageProcessor.from_pretrained(name)(photos, return_tensors="pt")
    return transformers.AutoModelForImageClassification.from_pretrained(name)(**inputs).logits.softmax(1)


@pytest.mark.parametrize(
    "name",
    [
        "timm/resnet18.a1_in1k",
        "timm/resnet50.a1_in1k",
        "timm/mobilenetv3_large_100.ra_in1k",
        "microsoft/resnet-50",
        "google/vit-base-patch16-224",
    ],
)
def test_a_classifier_gives_its_librarys_probabilities(fovea, public_data, tmp_path, name):
    paths = sorted((public_data / "flowers").glob("*/*.jpg"))[::50]
    fovea("infer", "-m", name, "-i", *paths, "-o", tmp_path)
    found = json.loads((tmp_path / "predictions.json").read_text())
    actual = torch.tensor([[entry["score"] for entry in image["top5"]] for image in found])
    with torch.no_grad():
        expected = reference_probabilities(name, paths).topk(5).values
    print(f"largest difference of a probability: {(actual - expected).abs().max():.1e}")
    assert (actual - expected).abs().max() < 0.01


def test_dinov2_gives_transformers_features(probe, tmp_path):
    model = transformers.Dinov2ForImageClassification.from_pretrained("facebook/dinov2-small", num_labels=64).eval()
    weights = {
        f"dinov2.{name}": tensor
        for name, tensor in load_file(hf_hub_download("facebook/dinov2-small", "model.safetensors")).items()
    }
    save_file(weights | model.classifier.state_dict(prefix="classifier."), tmp_path / "whole.safetensors")
    images = random_images(1, 224, 168)
    section = {"type": "classification", "backbone": "dinov2_small"}
    output = probe(
        "network",
        {"images": images, "labels": torch.tensor([0])},
        model=section,
        classes=64,
        weights=tmp_path / "whole.safetensors",
    )
    error = distance(output["logits"], model(normalized(images, torch.float32)).logits)
    print(f"logits: {error:.1e}")
    assert error < FP32_TOLERANCE
