"""Jobs of two ranks under the real torchrun and mpirun."""

import os
import shutil
import subprocess

import pytest
import torch
from classifiers import CLASSES, learned, make_reference, train_reference
from conftest import BUILD, run
from reference import assert_all_close, random_images
from safetensors.torch import load_file

TORCHRUN = ["torchrun", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "--no-python"]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]


@pytest.fixture(autouse=True)
def one_thread_a_rank(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="module")
def expected_state(fovea, shapes_spec, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own_launcher")
    fovea("train", "-e", shapes_spec, "-r", folder, "--gpus", "2", env=os.environ | {"OMP_NUM_THREADS": "1"})
    return load_file(folder / "checkpoints/last.safetensors")


def assert_same_run(folder, expected_state):
    assert "2 processes" in (folder / "train.log").read_text()
    torch.testing.assert_close(load_file(folder / "checkpoints/last.safetensors"), expected_state, rtol=0, atol=0)


def test_two_ranks_give_the_weights_of_one_process_at_twice_the_batch(probe, tmp_path):
    model, request = make_reference("torchvision", "resnet18", tmp_path)
    data = {"images": random_images(10, 8, 48, 48), "labels": torch.randint(CLASSES, (10, 8))}
    settings = {"lr": 1e-3, "momentum": 0.9, "weight_decay": 0}
    train = {"optimizer": {"type": "sgd", **settings}, "schedule": {"type": "constant"}, "sync_batch_norm": True}
    on_two_ranks = learned(probe("steps", data, launcher=TORCHRUN, train=train, **request))
    assert_all_close(on_two_ranks, learned(probe("steps", data, train=train, **request)), 1e-9)
    optimizer = torch.optim.SGD(model.double().parameters(), **settings)
    assert_all_close(on_two_ranks, train_reference(model, optimizer, **data), 1e-9)


@pytest.mark.parametrize("launcher", [TORCHRUN, MPIRUN], ids=["torchrun", "mpirun"])
def test_a_launcher_gives_the_run_that_gpus_does(shapes_spec, tmp_path, expected_state, launcher):
    run(*launcher, BUILD / "bin/fovea", "train", "-e", shapes_spec, "-r", tmp_path)
    assert_same_run(tmp_path, expected_state)


@pytest.fixture
def two_machines():
    """Two network namespaces joined by a cable, with their addresses."""
    machines = {f"fovea{os.getpid()}{letter}": f"10.213.0.{number}" for number, letter in enumerate("ab", 1)}
    first, second = machines
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", first], capture_output=True).returncode != 0:
        pytest.skip("network namespaces need root and iproute2")
    try:
        run("ip", "netns", "add", second)
        run("ip", "-n", first, "link", "add", "cable", "type", "veth", "peer", "name", "cable", "netns", second)
        for name, address in machines.items():
            run("ip", "-n", name, "address", "add", f"{address}/24", "dev", "cable")
            run("ip", "-n", name, "link", "set", "cable", "up")
            run("ip", "-n", name, "link", "set", "lo", "up")
        yield machines
    finally:
        for name in machines:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


@pytest.mark.parametrize("launcher", ["torchrun", "slurm"])
def test_across_two_machines(shapes_spec, tmp_path, expected_state, two_machines, launcher):
    head, other = two_machines.values()

    def starter(node):
        if launcher == "torchrun":
            return ["torchrun", "--nnodes=2", f"--node-rank={node}", f"--master-addr={head}", "--no-python"]
        task = [f"SLURM_PROCID={node}", f"SLURM_NODEID={node}", "SLURM_LOCALID=0", "SLURM_NTASKS=2", "SLURM_NNODES=2"]
        return ["env", *task, "SLURM_JOB_ID=7", f"SLURM_JOB_NODELIST={head},{other}"]

    command = [BUILD / "bin/fovea", "train", "-e", shapes_spec, "-r", tmp_path, "train.rank_timeout=60"]
    nodes = [
        subprocess.Popen(["ip", "netns", "exec", name, *starter(node), *command], stderr=subprocess.PIPE, text=True)
        for node, name in enumerate(two_machines)
    ]
    try:
        for node in nodes:
            errors = node.communicate(timeout=300)[1]
            assert node.returncode == 0, errors
    finally:
        for node in nodes:
            node.terminate()
    assert_same_run(tmp_path, expected_state)
