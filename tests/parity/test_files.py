"""What Fovea writes, read by the tools that own each format; and what those tools write, read by Fovea."""

import argparse
import json
import os
import zlib
from pathlib import Path

import pytest
import torch
import torchvision
from safetensors import safe_open
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


@pytest.fixture(scope="module")
def results(fovea, shapes_spec, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    fovea("train", "-e", shapes_spec, "-r", folder)
    return folder


@pytest.mark.parametrize("name", ["best", "last"])
def test_safetensors_opens_a_checkpoint_and_torchvision_takes_its_backbone(results, name):
    with safe_open(results / "checkpoints" / f"{name}.safetensors", "pt") as file:
        assert file.metadata()["fovea.format"] == "1"
        assert json.loads(file.metadata()["fovea.classes"]) == ["a", "b"]
        weights = {key: file.get_tensor(key) for key in file.offset_keys()}
    assert ("optimizer/head.output.weight/exp_avg" in weights) == (name == "last")
    model = torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1, 1, 1, 1], num_classes=2)
    renamed = {key.removeprefix("backbone.").replace("head.output", "fc"): value for key, value in weights.items()}
    assert model.load_state_dict(renamed, strict=False).missing_keys == []


def test_tensorboard_reads_the_events_and_status_json_agrees(results):
    events = EventAccumulator(str(results / "tensorboard")).Reload()
    lines = [json.loads(line) for line in (results / "status.json").read_text().splitlines()]
    assert [lines[0]["status"], lines[-1]["status"]] == ["STARTED", "SUCCESS"]
    losses = events.Scalars("train/loss")
    assert [event.step for event in losses] == list(range(1, 9))
    first_epoch = next(line for line in lines if "loss" in line)
    assert sum(event.value for event in losses[:4]) / 4 == pytest.approx(first_epoch["loss"])
    validations = [line["kpi"]["top1"] for line in lines if line["message"] == "validated"]
    assert [event.value for event in events.Scalars("val/top1")] == pytest.approx(validations)


def test_tensorboard_drops_the_steps_that_a_crash_lost(fovea, shapes_spec, tmp_path):
    fovea("train", "-e", shapes_spec, "-r", tmp_path)
    (tmp_path / "checkpoints/last.safetensors").unlink()
    fovea("train", "-e", shapes_spec, "-r", tmp_path)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert len(list((tmp_path / "tensorboard").iterdir())) == 2
    assert [event.step for event in events.Scalars("train/loss")] == list(range(1, 9))


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("protocol", [2, 4])
def test_state_dicts_of_torch_save(probe, tmp_path, zipped, protocol):
    state = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4)).state_dict()
    shared = torch.randn(6, 5)
    state |= {"view": shared.t()[1:, ::2], "parameter": torch.nn.Parameter(shared), "half": shared.bfloat16()}
    state |= {"empty": torch.zeros(0, 3), "nhwc": torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)}
    checkpoint = {"epoch": 2**40, "lr": 0.1, "args": argparse.Namespace(names=["a"]), "state_dict": state}
    torch.save(checkpoint, tmp_path / "w.pth", pickle_protocol=protocol, _use_new_zipfile_serialization=zipped)
    expected = {f"state_dict.{name}": tensor for name, tensor in state.items()}
    torch.testing.assert_close(probe("weights", path=tmp_path / "w.pth"), expected, rtol=0, atol=0)


def test_a_pth_that_asks_to_run_code_runs_nothing(fovea, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": torch.ones(2), "extra": Payload()}, tmp_path / "w.pth")
    assert "asks to run posix.mkdir; nothing was run" in fovea("info", tmp_path / "w.pth").stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.full
def test_hugging_faces_library_finds_what_fovea_fetched(fovea, tmp_path):
    from huggingface_hub import hf_hub_download

    name = "timm/resnet18.a1_in1k"
    fetched = fovea("fetch", name, env=os.environ | {"HF_HUB_CACHE": str(tmp_path)}).stdout.strip()
    assert hf_hub_download(name, "model.safetensors", cache_dir=tmp_path, local_files_only=True) == fetched
    theirs = hf_hub_download(name, "model.safetensors", cache_dir=tmp_path / "theirs")
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path / "theirs"), "HF_HUB_OFFLINE": "1"}
    assert fovea("fetch", name, env=offline).stdout.strip() == theirs
    assert Path(theirs).read_bytes() == Path(fetched).read_bytes()


def test_the_checksum_is_as_documented(fovea, shapes_spec, tmp_path):
    fovea("train", "-e", shapes_spec, "-r", tmp_path, "train.epochs=1")
    with safe_open(tmp_path / "checkpoints" / "last.safetensors", "pt") as file:
        metadata = file.metadata()
        stored = metadata.pop("fovea.crc32")
        crc = zlib.crc32("".join(key + value for key, value in sorted(metadata.items())).encode())
        for name in sorted(file.keys()):
            tensor = file.get_tensor(name)
            crc = zlib.crc32(f"{name}{list(tensor.shape)}".encode() + tensor.numpy().tobytes(), crc)
    assert stored == f"{crc:08x}"
