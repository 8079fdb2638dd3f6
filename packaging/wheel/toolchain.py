"""Fetches what the wheel is built with, once, into Fovea's cache. It needs no conda and no compiler on the machine."""

import asyncio
import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import rattler
import unearth
import yaml

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ROOT / "environments/wheel.yml"
COMPILER_SETTINGS = ROOT / "packaging/wheel/Toolchain.cmake"
OPENCV_SETTINGS = ROOT / "packaging/wheel/OpenCV.cmake"
# OpenCV's own team publishes its whole source in this package.
OPENCV_SOURCE = "opencv-python-headless==4.14.0.94"
OPENCV_SHA256 = "4afa2ea1214453648be88259f035712454faa9039b686de7753569ba8eec1577"


def cache_folder() -> Path:
    users_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("FOVEA_CACHE") or Path(users_cache, "fovea"))


def cached(name: str, recipe: str, make: Callable[[Path], None]) -> Path:
    """The folder is named after its recipe, so that checkouts with different ones never share it."""
    folder = cache_folder() / "environments" / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:10]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            print(f"Making {folder} (once)", flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / ".complete").touch()
    return folder


def compilers_and_libraries() -> Path:
    wanted = yaml.safe_load(PACKAGES.read_text())

    async def install(folder: Path) -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(wanted["channels"], wanted["dependencies"], virtual_packages=machine)
        with tempfile.TemporaryDirectory(dir=folder.parent) as unpacked:
            await rattler.install(records, folder, cache_dir=Path(unpacked), show_progress=False)
            for licences in Path(unpacked).glob("*/info/licenses"):
                package = licences.parents[1].name.rsplit("-", 2)[0]
                shutil.copytree(licences, folder / "licenses" / package)

    return cached("wheel", repr(wanted), lambda folder: asyncio.run(install(folder)))


def download_opencv(folder: Path) -> Path:
    own_index = filter(None, [os.environ.get("PIP_INDEX_URL")])
    finder = unearth.PackageFinder(index_urls=own_index, no_binary=[":all:"])
    package = finder.find_best_match(OPENCV_SOURCE).best
    if package is None:
        raise SystemExit(f"error: the package index has no source of {OPENCV_SOURCE}")
    finder.download_and_unpack(package.link, folder, hashes={"sha256": [OPENCV_SHA256]})
    return folder / "opencv"


def static_opencv(toolchain: Path) -> Path:
    """The toolchain's programs must be on the path."""

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as work:
            source, objects = download_opencv(Path(work, "source")), Path(work, "build")
            settings: list[str | Path] = ["-C", OPENCV_SETTINGS, "--toolchain", COMPILER_SETTINGS, "-G", "Ninja"]
            subprocess.run(["cmake", "-S", source, "-B", objects, *settings, "--install-prefix", folder], check=True)
            subprocess.run(["cmake", "--build", objects, "--target", "install"], check=True)
            for licence in [source / "LICENSE", *source.glob("3rdparty/libwebp/COPYING")]:
                shutil.copy(licence, folder / "share/licenses/opencv4" / f"{licence.parent.name}-{licence.name}")
            # Fovea calls the libtiff that is built here too, and OpenCV installs it without its headers.
            for header in [*source.glob("3rdparty/libtiff/tiff*.h"), *objects.glob("3rdparty/libtiff/tiff*.h")]:
                shutil.copy(header, folder / "include/opencv4")

    recipe = [toolchain.name, OPENCV_SOURCE, OPENCV_SETTINGS.read_text(), COMPILER_SETTINGS.read_text()]
    return cached("opencv", "\n".join(recipe), build)
