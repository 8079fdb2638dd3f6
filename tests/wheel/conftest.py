"""Installs build/wheel's file into a folder of its own, beside this Python's PyTorch and ONNX Runtime."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def wheel():
    (path,) = (ROOT / "build/wheel").glob("fovea_vision-*.whl")
    return path


@pytest.fixture(scope="session")
def site(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "-t", folder, wheel], check=True)
    return folder


@pytest.fixture(scope="session")
def fovea(site):
    sys.path.insert(0, str(site))
    return importlib.import_module("fovea")


@pytest.fixture(scope="session")
def command(site):
    """Runs an installed command with no other variables than these. `before` comes first in Python's path."""

    def run(*words, program="fovea", before=None, **variables):
        search_path = os.pathsep.join(str(folder) for folder in (before, site) if folder)
        environment = {"PATH": "/usr/bin:/bin", "PYTHONPATH": search_path, **variables}
        return subprocess.run([site / "bin" / program, *words], env=environment, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def released():
    return ROOT / "tests/compatibility/format_1"


@pytest.fixture
def spec(tmp_path, monkeypatch):
    """Tells red from blue, by paths that are relative to the working folder."""
    monkeypatch.chdir(tmp_path)
    for name, channel in [("red", 0), ("blü", 2)]:
        Path("photos", name).mkdir(parents=True)
        for index in range(10):
            pixels = np.random.default_rng(index).integers(80, size=(40, 48, 3), dtype=np.uint8)
            pixels[..., channel] += 150
            Image.fromarray(pixels).save(f"photos/{name}/{index}.png")
    return {
        "device": "cpu",
        "model": {"type": "classification", "backbone": "resnet10", "input_size": (32, 32)},
        "dataset": {"train": Path("photos"), "val_fraction": np.float64(0.2)},
        "train": {"epochs": 3, "batch_size": 4, "checkpoint_every": 100, "optimizer": {"lr": 1e-3}},
    }
