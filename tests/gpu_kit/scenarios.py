"""What users do, one scenario a process: `scenarios.py FUNCTION [ARGUMENT...]` prints its figures as JSON, or fails."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from host import KIT, Host

SCORE_TOLERANCE = 0.01
STEPS_TO_LEARN = 300
IMAGES, BATCH = 16, 8
LEAST_PHOTO_SCORE = 0.4  # twice what guessing gives on five classes


def write_spec(host, folder, network, **train):
    """A small form of the network, which is validated on the few pictures that it trains on."""
    registered = host.product["networks"][network]
    dataset = json.loads(host.kit_program("fovea-kit", "data", registered["task"], folder / "data").stdout)
    model = registered["small_model"]
    model.get("loss", {}).pop("class_weights", None)  # they name the classes of the device tests
    steps = int(host.options["steps"])
    epochs = steps / (IMAGES // BATCH)
    schedule = {"steps": steps, "batch_size": BATCH, "checkpoint_every": epochs / 4, "validate_every": epochs}
    spec = {
        "results_dir": str(folder / "run"),
        "device": host.device,
        "model": model,
        "dataset": dataset | {"workers": 2},
        "train": schedule | {"optimizer": {"type": "adamw", "lr": 0.001, "groups": []}} | train,
    }
    (folder / "spec.yaml").write_text(json.dumps(spec))
    return folder / "spec.yaml"


def kill_after_first_checkpoint(host, spec):
    training = subprocess.Popen(host.command("fovea", "train", "-e", spec), stderr=subprocess.PIPE, text=True)
    while training.poll() is None and not (spec.parent / "run/checkpoints/last.safetensors").exists():
        time.sleep(0.005)
    training.kill()
    said = training.communicate()[1]
    assert training.returncode == -9, f"the training ended before it was killed:\n{said}"


def headline_score(host, spec, *words):
    host.fovea("evaluate", "-e", spec, *words)
    metrics = json.loads((spec.parent / "run/evaluate/metrics.json").read_text())
    metric = re.search(r"best_metric: (\w+)", (spec.parent / "run/spec.yaml").read_text())[1]
    assert metrics["images"] == IMAGES, f"{metrics['images']} of {IMAGES} images were scored"
    return metric, metrics[metric]


def require_learning(host, score):
    assert score > 0 or int(host.options["steps"]) < STEPS_TO_LEARN, "it has learnt nothing: its score is 0"


def whole_run(host, folder, network, precision):
    spec = write_spec(host, folder, network, precision=precision)
    kill_after_first_checkpoint(host, spec)
    resumed = re.search(r"resuming from .* at step (\d+)", host.fovea("train", "-e", spec).stderr)
    assert resumed, "the second start did not resume"

    exported = folder / "run/export/model.onnx"
    host.fovea("export", "-e", spec)
    metric, on_device = headline_score(host, spec)
    _, on_cpu = headline_score(host, spec, "device=cpu")
    _, as_onnx = headline_score(host, spec, "device=cpu", "-m", exported)
    scores = {"on the device": on_device, "on the CPU": on_cpu, "as ONNX": as_onnx}
    assert max(scores.values()) - min(scores.values()) <= SCORE_TOLERANCE, f"{metric} differs: {scores}"
    require_learning(host, on_device)

    host.fovea("infer", "-e", spec, "-i", folder / "data/images", "-o", folder / "infer")
    predictions = json.loads((folder / "infer/predictions.json").read_text())
    assert len(predictions) == IMAGES, f"infer gave {len(predictions)} of {IMAGES} results"
    return {"resumed at step": int(resumed[1])} | {f"{metric} {way}": round(score, 4) for way, score in scores.items()}


def train_with_graphs(host, folder, network):
    spec = write_spec(host, folder, network, cuda_graph=not host.is_rehearsal)
    host.fovea("train", "-e", spec, "--dry-run")
    host.fovea("train", "-e", spec)
    metric, score = headline_score(host, spec)
    require_learning(host, score)
    return {"graphs": "off, on the CPU" if host.is_rehearsal else "on", metric: round(score, 4)}


def train_on_ranks(host, folder):
    """A rank on each GPU, on NCCL; in a rehearsal, two on Gloo."""
    count = host.product["gpus"] or 2
    if count == 1:
        return {"needs": "two GPUs; the device tests train on NCCL with one"}
    spec = write_spec(host, folder, "classification", sync_batch_norm=True, rank_timeout=60)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    job = {"WORLD_SIZE": count, "LOCAL_WORLD_SIZE": count, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    ranks = []
    for rank in range(count):
        variables = {name: str(value) for name, value in (job | {"RANK": rank, "LOCAL_RANK": rank}).items()}
        ranks.append(subprocess.Popen(host.command("fovea", "train", "-e", spec), env=os.environ | variables))
    statuses = [rank.wait() for rank in ranks]
    assert not any(statuses), f"the ranks ended with {statuses}"
    metric, score = headline_score(host, spec)
    require_learning(host, score)
    return {"ranks": count, metric: round(score, 4)}


def learn_photos(host, folder):
    """From random weights, since the host may have no network."""
    import fovea
    import numpy as np
    from PIL import Image

    spec = {
        "results_dir": folder / "run",
        "device": host.device,
        "model": {"type": "classification", "backbone": "resnet10", "input_size": 64},
        "dataset": {"train": KIT / "photos", "val_fraction": 0.2, "workers": 2},
        "train": {"epochs": 15, "validate_every": 15, "checkpoint_every": 15, "optimizer": {"lr": 0.001}},
    }
    checkpoint = fovea.train(spec)["best_checkpoint"]
    on_device, on_cpu = (fovea.evaluate(spec, {"device": device})["top1"] for device in (host.device, "cpu"))
    assert on_device >= LEAST_PHOTO_SCORE, f"top1 is {on_device}, and must reach {LEAST_PHOTO_SCORE}"
    assert abs(on_device - on_cpu) <= 2 * SCORE_TOLERANCE, f"top1 is {on_device}, but {on_cpu} on the CPU"

    photo = Image.open(min((KIT / "photos").rglob("*.jpg")))
    scores = [fovea.load(checkpoint, device=device)(photo)["scores"] for device in (host.device, "cpu")]
    np.testing.assert_allclose(*scores, atol=1e-3)
    return {"top1 on the device": on_device, "top1 on the CPU": on_cpu}


if __name__ == "__main__":
    shared = Host.shared()
    with tempfile.TemporaryDirectory(dir=shared.work) as scratch:
        print(json.dumps(globals()[sys.argv[1]](shared, Path(scratch), *sys.argv[2:])))
