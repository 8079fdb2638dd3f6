"""Finds the libraries that the wheel shares with other packages, without the seconds that importing those takes."""

import os
import runpy
from importlib.util import find_spec
from pathlib import Path

from fovea._errors import RunError

PACKAGE = Path(__file__).parent
TORCH_RELEASE = "2.11"


def package_folder(name: str) -> Path | None:
    spec = find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def torch_library_folder() -> Path:
    """Raises RunError unless PyTorch is the release that the wheel was compiled for, as LibTorch has no stable ABI."""
    fix = f"pip install 'torch=={TORCH_RELEASE}.*', in a virtual environment of its own if other work needs another"
    torch = package_folder("torch")
    if torch is None:
        raise RunError("Fovea needs PyTorch, which is not installed", fix)
    installed = runpy.run_path(str(torch / "version.py"))["__version__"]
    if not installed.startswith(f"{TORCH_RELEASE}."):
        raise RunError(f"this Fovea is for PyTorch {TORCH_RELEASE}, but {torch} is {installed}", fix)
    return (torch / "lib/libtorch_cpu.so").resolve().parent


def onnx_runtime_variables() -> dict[str, str]:
    package = package_folder("onnxruntime")
    return {"FOVEA_ONNXRUNTIME": str(package)} if package else {}


def program_environment() -> dict[str, str]:
    """This process's variables, and those that lead the program and its ranks to the libraries."""
    search_path = [str(torch_library_folder()), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {**os.environ, **onnx_runtime_variables(), "LD_LIBRARY_PATH": os.pathsep.join(search_path)}
