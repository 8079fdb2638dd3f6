"""The wheel's build backend: scikit-build-core, with the toolchain fetched before it and auditwheel run after it."""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import toolchain
from scikit_build_core import build as scikit_build

Settings = dict[str, list[str] | str] | None

build_sdist = scikit_build.build_sdist

FROM_PYTORCH = ["libtorch*", "libc10*", "libcudart*"]


def torch_folder() -> Path:
    spec = find_spec("torch")
    if spec is None or spec.origin is None:
        raise SystemExit("error: building needs the packages under [build-system] in pyproject.toml")
    return Path(spec.origin).parent


def activate_toolchain() -> Path:
    tools = toolchain.compilers_and_libraries()
    own_programs = Path(sys.executable).parent  # has patchelf where pip does not isolate the build
    os.environ["PATH"] = os.pathsep.join([str(tools / "bin"), str(own_programs), os.environ.get("PATH", "")])
    os.environ["FOVEA_WHEEL_TOOLCHAIN"] = str(tools)
    return tools


def copy_libraries_in(wheel: Path, tools: Path, destination: Path) -> None:
    """auditwheel also reads which systems the files can run on, and names the wheel after that."""
    excluded = [word for pattern in FROM_PYTORCH for word in ("--exclude", pattern)]
    command = [sys.executable, "-m", "auditwheel", "repair", *excluded, "--wheel-dir", str(destination), str(wheel)]
    subprocess.run(command, check=True, env={**os.environ, "AUDITWHEEL_LD_LIBRARY_PATH": str(tools / "lib")})


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings = None) -> str:
    activate_toolchain()  # scikit-build-core looks for CMake even here
    return scikit_build.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    tools = activate_toolchain()
    settings: dict[str, list[str] | str] = {
        "cmake.define.CMAKE_TOOLCHAIN_FILE": str(toolchain.COMPILER_SETTINGS),
        "cmake.define.OpenCV_DIR": str(toolchain.static_opencv(tools) / "lib/cmake/opencv4"),
        "cmake.define.FOVEA_TORCH_WHEEL": str(torch_folder()),
        **(config_settings or {}),
    }
    with tempfile.TemporaryDirectory() as work:
        plain = scikit_build.build_wheel(work, settings, metadata_directory)
        copy_libraries_in(Path(work, plain), tools, Path(work, "whole"))
        (whole,) = Path(work, "whole").iterdir()
        shutil.move(whole, Path(wheel_directory, whole.name))
    return whole.name
