import math

import pytest
import torch
from classifiers import CLASSES, learned, make_reference, train_reference
from reference import DOUBLE_TOLERANCE, assert_all_close, random_images
from torch.optim import lr_scheduler


def warmed_up(optimizer, steps, schedule):
    warm_up = lr_scheduler.LinearLR(optimizer, start_factor=0.01, total_iters=steps)
    return lr_scheduler.SequentialLR(optimizer, [warm_up, schedule], [steps])


@pytest.mark.parametrize(
    ("kind", "settings"), [("sgd", {"lr": 0.01, "momentum": 0.8, "nesterov": True}), ("adamw", {"lr": 1e-3})]
)
def test_a_whole_recipe(probe, tmp_path, kind, settings):
    """Groups, no decay on norms, warm-up, cosine, clipping, accumulation and label smoothing together."""
    model, request = make_reference("torchvision", "resnet10", tmp_path)
    images, labels = random_images(20, 4, 48, 48), torch.randint(CLASSES, (20, 4))
    request["model"]["loss"] = {"label_smoothing": 0.1}
    head = {"match": "head", "lr_scale": 10, "weight_decay": 0.2}
    train = {
        "optimizer": {"type": kind, "weight_decay": 0.05, "groups": [head], **settings},
        "schedule": {"type": "cosine", "warmup_steps": 3},
        "clip_grad_norm": 2,
        "accumulate": 2,
    }
    actual = probe("steps", {"images": images, "labels": labels}, train=train, **request)

    groups = [
        {
            "params": [parameter],
            "lr": settings["lr"] * (10 if name.startswith("fc") else 1),
            "weight_decay": 0 if parameter.dim() == 1 else 0.2 if name.startswith("fc") else 0.05,
        }
        for name, parameter in model.double().named_parameters()
    ]
    optimizer = (torch.optim.SGD if kind == "sgd" else torch.optim.AdamW)(groups, **settings)
    schedule = warmed_up(optimizer, 3, lr_scheduler.CosineAnnealingLR(optimizer, 7))
    expected = train_reference(model, optimizer, images, labels, schedule=schedule, clip=2, accumulate=2, smoothing=0.1)
    assert_all_close(learned(actual), expected, DOUBLE_TOLERANCE)


@pytest.mark.parametrize(
    ("options", "make"),
    [
        ({"type": "cosine", "min_factor": 0.1}, lambda optimizer: lr_scheduler.CosineAnnealingLR(optimizer, 90, 0.1)),
        ({"type": "polynomial", "power": 0.9}, lambda optimizer: lr_scheduler.PolynomialLR(optimizer, 90, 0.9)),
        ({"type": "step", "milestones": [0.7, 0.9]}, lambda optimizer: lr_scheduler.MultiStepLR(optimizer, [60, 80])),
    ],
)
def test_schedules(probe, options, make):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    schedule = warmed_up(optimizer, 10, make(optimizer))
    for factor in probe("schedule", schedule={"warmup_steps": 10, **options}, steps=100)["factors"]:
        assert factor.item() == pytest.approx(schedule.get_last_lr()[0], abs=1e-12)
        optimizer.step()
        schedule.step()


@pytest.mark.parametrize("kind", ["sgd", "adamw"])
def test_the_scaler_follows_grad_scaler_through_planted_overflows(probe, kind):
    torch.manual_seed(0)
    gradients = torch.randn(40, 1, 3, 2, 2)
    for step, value in {0: math.inf, 5: math.nan, 6: -math.inf, 14: 1e36, 15: 1e36, 31: math.inf}.items():
        gradients[step, 0, 1, 0, 1] = value
    settings = {"lr": 0.1, "weight_decay": 0.01} | ({"momentum": 0.9} if kind == "sgd" else {})
    train = {
        "precision": "fp16",
        "loss_scale": {"growth_interval": 3},
        "clip_grad_norm": 3,
        "optimizer": {"type": kind, **settings},
    }
    actual = probe("scaler", {"images": gradients}, train=train)

    weight = torch.ones(3, 2, 2, requires_grad=True)
    optimizer = (torch.optim.SGD if kind == "sgd" else torch.optim.AdamW)([weight], **settings)
    scaler = torch.amp.GradScaler("cpu", growth_interval=3)
    for step, gradient in enumerate(gradients):
        optimizer.zero_grad()
        scaler.scale((weight * gradient).sum()).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_([weight], 3)
        scaler.step(optimizer)
        scaler.update()
        assert actual["scales"][step].item() == scaler.get_scale(), step
        torch.testing.assert_close(actual["weights"][step], weight.detach(), rtol=1e-5, atol=1e-6)
    assert (actual["scales"].diff() < 0).sum() == 5
