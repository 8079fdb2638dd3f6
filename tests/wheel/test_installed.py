"""The wheel as a file, and the commands that it installs."""

import json
import re
import shutil
import subprocess
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from PIL import Image

TORCH = Path(find_spec("torch").origin).parent


def test_is_small_and_for_every_python(wheel):
    assert wheel.stat().st_size < 25e6
    assert re.fullmatch(r"fovea_vision-[\d.]+-py3-none-manylinux_2_\d+_x86_64.*", wheel.name)
    with zipfile.ZipFile(wheel) as archive:
        metadata = archive.read(next(name for name in archive.namelist() if name.endswith("/METADATA"))).decode()
        assert b"sm_90" in archive.read("fovea/lib/libfovea.so"), "it has Fovea's CUDA kernels"
    assert re.findall(r"Requires-Dist: ([a-z]+)", metadata) == ["torch", "onnxruntime"]


def test_loads_libraries_only_from_python_packages_and_the_system(command, site):
    shown = command("info", LD_DEBUG="libs")
    assert "CUDA 13.0 for sm_" in shown.stdout
    of_the_program = shown.stderr[shown.stderr.index("libfovea.so") :]
    loaded = {Path(path).resolve() for path in re.findall(r"calling init: (.*)", of_the_program)}
    assert {"libfovea_cuda.so", "libnccl.so.2", "libcudnn.so.9"} <= {path.name for path in loaded}
    allowed = [site, TORCH.parent.resolve(), Path("/lib"), Path("/lib64"), Path("/usr/lib"), Path("/usr/lib64")]
    assert [path for path in loaded if not any(path.is_relative_to(folder) for folder in allowed)] == []


@pytest.mark.parametrize("program", ["fovea-train", "fovea-evaluate", "fovea-export"])
def test_has_the_single_commands(command, program):
    assert f"{program} [OPTIONS]" in command("--help", program=program).stdout


def test_ranks_find_the_libraries_too(command, spec):
    Path("spec.yaml").write_text(json.dumps(spec, default=str))
    trained = command("train", "-e", "spec.yaml", "--gpus", "2", OMP_NUM_THREADS="1")
    assert trained.returncode == 0, trained.stderr
    assert "2 ranks" in trained.stderr


def test_another_release_of_pytorch_is_refused_at_the_start(command, tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").touch()
    (tmp_path / "torch/version.py").write_text("__version__ = '2.12.0+cu130'")
    refused = command("--version", before=tmp_path)
    assert refused.returncode == 1
    assert "is for PyTorch 2.11, but" in refused.stderr
    assert "hint: pip install 'torch==2.11.*'" in refused.stderr


def test_runs_on_a_pytorch_without_its_cuda_part(command, released, tmp_path):
    (tmp_path / "torch/lib").mkdir(parents=True)
    (tmp_path / "nvidia").symlink_to(TORCH.parent / "nvidia")
    for name in ["__init__.py", "version.py", "lib/libtorch_cpu.so", "lib/libc10.so", "lib/libgomp.so.1"]:
        shutil.copy(TORCH / name, tmp_path / "torch" / name)
    words = ["infer", "-m", released / "mask_rcnn.safetensors", "-i", released / "image.png", "-o", tmp_path / "out"]
    inferred, refused = command(*words, before=tmp_path), command(*words, "device=cuda", before=tmp_path)
    shutil.rmtree(tmp_path / "torch")
    assert inferred.returncode == 0, inferred.stderr
    assert "cpu, since the installed PyTorch has no CUDA" in inferred.stderr
    assert "hint: install PyTorch's build for CUDA 13" in refused.stderr


def test_without_onnx_runtime_it_says_how_to_get_it(command, released, tmp_path):
    (tmp_path / "onnxruntime").mkdir()
    (tmp_path / "onnxruntime/__init__.py").touch()
    refused = command("info", released / "plain.onnx", before=tmp_path)
    assert refused.returncode == 1
    assert "hint: pip install --upgrade onnxruntime" in refused.stderr


def test_reads_every_kind_of_image_but_avif_and_names_what_it_leaves_out(command, released, tmp_path):
    kinds = ["jpg", "png", "bmp", "tif", "webp", "gif", "jp2", "ppm"]
    (tmp_path / "in").mkdir()
    for kind in [*kinds, "avif"]:
        Image.open(released / "image.png").save(tmp_path / f"in/{kind}.{kind}")
    (tmp_path / "in/clip.mp4").write_text("frames")
    ended = command("infer", "-m", released / "plain.onnx", "-i", tmp_path / "in", "-o", tmp_path / "out")
    assert ended.returncode == 2
    errors = {
        entry["image"]: entry.get("error") for entry in json.loads((tmp_path / "out/predictions.json").read_text())
    }
    assert "AVIF image, which Fovea's wheel does not decode" in errors.pop("avif.avif")
    assert "video, which Fovea's wheel does not read" in errors.pop("clip.mp4")
    assert errors == {f"{kind}.{kind}": None for kind in kinds}
    for way in ["convert it to JPEG or PNG", "ffmpeg -i", "./run build"]:
        assert way in ended.stderr


def test_the_program_has_the_packages_version_and_needs_no_python(fovea, site):
    words = [site / "fovea/bin/fovea", "--version"]
    shown = subprocess.check_output(words, env={"LD_LIBRARY_PATH": str(TORCH / "lib")}, text=True)
    assert shown == f"fovea {fovea.__version__}\n"
