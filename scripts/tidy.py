"""Runs clang-tidy on every C++ source, except those whose inputs are unchanged since they last passed.

usage: tidy.py BUILD_FOLDER CACHE_FOLDER
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UMBRELLAS = {"fovea.h": ROOT / "cmake/public_headers.txt", "parts.h": ROOT / "cmake/part_headers.txt"}
GROUP_SIZE = 24
OWN_INCLUDE = re.compile(r"^#include <(?:fovea/(.+)|(fovea_\w+)\.pb\.h)>", re.MULTILINE)


def header_named(name: str) -> Path:
    return UMBRELLAS.get(name, ROOT / name)


def proto_named(name: str) -> Path:
    return next(path for layer in ("core", "data") for path in (ROOT / layer).rglob(f"{name}.proto"))


@cache
def included_by(path: Path) -> tuple[Path, ...]:
    """The project's own files that `path` includes. The environment's are pinned by its name."""
    if path in UMBRELLAS.values():
        listed = (ROOT / line for line in path.read_text().splitlines() if not line.startswith("#"))
        return (UMBRELLAS["fovea.h"], *listed)
    found = OWN_INCLUDE.findall(path.read_text())
    return tuple(header_named(header) if header else proto_named(proto) for header, proto in found)


def inputs_of(source: Path) -> list[Path]:
    seen = {source, ROOT / "cmake/Targets.cmake", *(config for folder in source.parents for config in configs(folder))}
    pending = [source]
    while pending:
        new = set(included_by(pending.pop())) - seen
        seen |= new
        pending += new
    return sorted(seen)


def configs(folder: Path) -> list[Path]:
    return list(folder.glob(".clang-tidy")) if folder.is_relative_to(ROOT) else []


def fingerprint(source: Path, flags: list[str]) -> str:
    digest = hashlib.sha256(shlex.join(flags).replace(str(ROOT), "").encode())
    for path in inputs_of(source):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def sources_in(unit: Path) -> list[Path]:
    """A unity build compiles generated files that only include the real ones."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'^#include "(.+)"', unit.read_text(), re.MULTILINE)]


def sources_with_flags(build: Path) -> dict[Path, list[str]]:
    """Sources that the CPU build leaves out borrow the flags of a neighbour."""
    commands: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = [word for word in words[1 : words.index("-o")] if word != "-Werror"]
        commands |= dict.fromkeys(sources_in(Path(entry["file"])), flags)
    (packages,) = Path(os.environ["FOVEA_WHEEL_PYTHON"]).parents[1].glob("lib/python*/site-packages")
    cuda_headers = [
        packages / "torch/include",
        *packages.glob("nvidia/*/include"),
        packages / "triton/backends/nvidia/include",
    ]
    for absent in [path for path in commands if path.name == "absent.cpp"]:
        borrowed = [*commands[absent], "-DUSE_C10D_NCCL", *(f"-idirafter{folder}" for folder in cuda_headers)]
        commands[absent.with_name("present.cpp")] = borrowed
    commands[ROOT / "core/device/cuda/plugin.cpp"] = commands[ROOT / "core/device/cuda/absent.cpp"]
    return {path: flags for path, flags in commands.items() if not path.is_relative_to(ROOT / "build")}


def tidy(sources: list[Path], flags: list[str]) -> subprocess.CompletedProcess[str]:
    """Most of the time goes on LibTorch's headers, so the sources are joined and read in the first one's place."""
    environment = os.environ["FOVEA_ENV"]
    sysroot = next(Path(environment).glob("*-conda-linux-gnu/sysroot"))
    toolchain = [f"--sysroot={sysroot}", f"--target={sysroot.parent.name}", f"--gcc-toolchain={environment}"]
    with tempfile.TemporaryDirectory() as folder:
        joined, overlay = Path(folder, "joined.cpp"), Path(folder, "overlay.json")
        joined.write_text("".join(source.read_text() for source in sources))
        stand_in = {"type": "file", "name": str(sources[0]), "external-contents": str(joined)}
        overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [stand_in]}))
        command = ["clang-tidy", "--quiet", f"--vfsoverlay={overlay}", str(sources[0]), "--", *flags, *toolchain]
        return subprocess.run([*command, f"-isystem{environment}/include"], capture_output=True, text=True, check=False)


def clean_among(sources: list[Path], flags: list[str]) -> list[Path]:
    """A group with a finding is halved until one source is left, whose lines the finding then names."""
    result = tidy(sources, flags)
    if result.returncode == 0:
        return sources
    if len(sources) == 1:
        print(result.stdout or result.stderr, end="", flush=True)
        return []
    middle = len(sources) // 2
    return clean_among(sources[:middle], flags) + clean_among(sources[middle:], flags)


def groups_of(sources: dict[Path, list[str]]) -> list[list[Path]]:
    """Sources with the same flags. Programs, and those that a unity build keeps apart, stay alone."""
    alike = defaultdict(list)
    for source, flags in sorted(sources.items()):
        alone = source.name in ("checksum.cpp", "plugin.cpp") or "int main(" in source.read_text()
        alike[(source if alone else None, *flags)].append(source)
    return [members[at : at + GROUP_SIZE] for members in alike.values() for at in range(0, len(members), GROUP_SIZE)]


def main() -> int:
    build, cache_folder = map(Path, sys.argv[1:])
    cache_folder.mkdir(parents=True, exist_ok=True)
    sources = sources_with_flags(build)
    stamps = {source: cache_folder / fingerprint(source, flags) for source, flags in sources.items()}

    def check(group: list[Path]) -> None:
        for source in clean_among(group, sources[group[0]]):
            stamps[source].touch()

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(check, groups_of({path: flags for path, flags in sources.items() if not stamps[path].exists()})))
    clean = sum(stamp.exists() for stamp in stamps.values())
    print(f"clang-tidy: {clean} of {len(sources)} sources are clean", file=sys.stderr)
    return 0 if clean == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
