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
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OWN_INCLUDE = re.compile(r"^#include <(?:fovea/(.+)|(fovea_\w+)\.pb\.h)>", re.MULTILINE)


def proto_named(name: str) -> Path:
    return next(path for layer in ("core", "data") for path in (ROOT / layer).rglob(f"{name}.proto"))


@cache
def included_by(path: Path) -> tuple[Path, ...]:
    """The project's own files that `path` includes. The environment's are pinned by its name."""
    found = OWN_INCLUDE.findall(path.read_text())
    return tuple(ROOT / header if header else proto_named(proto) for header, proto in found)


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


def sources_with_flags(build: Path) -> dict[Path, list[str]]:
    """Sources that the CPU build leaves out borrow the flags of a neighbour."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        commands[Path(entry["file"])] = [word for word in words[1 : words.index("-o")] if word != "-Werror"]
    cuda = Path(os.environ["FOVEA_CUDA_ENV"])
    cuda_headers = [cuda / "include", *cuda.glob("targets/*/include")]
    for absent in [path for path in commands if path.name == "absent.cpp"]:
        borrowed = [*commands[absent], "-DUSE_C10D_NCCL", *(f"-idirafter{folder}" for folder in cuda_headers)]
        commands[absent.with_name("present.cpp")] = borrowed
    commands[ROOT / "third_party/gtest/runner.cpp"] = ["-std=c++20", f"-I{ROOT}/third_party"]
    return {path: flags for path, flags in commands.items() if not path.is_relative_to(ROOT / "build")}


def passes(source: Path, flags: list[str], cache_folder: Path) -> bool:
    stamp = cache_folder / fingerprint(source, flags)
    if stamp.exists():
        return True
    environment = os.environ["FOVEA_ENV"]
    sysroot = next(Path(environment).glob("*-conda-linux-gnu/sysroot"))
    toolchain = [f"--sysroot={sysroot}", f"--target={sysroot.parent.name}", f"--gcc-toolchain={environment}"]
    command = ["clang-tidy", "--quiet", str(source), "--", *flags, *toolchain, f"-isystem{environment}/include"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build, cache_folder = map(Path, sys.argv[1:])
    cache_folder.mkdir(parents=True, exist_ok=True)
    sources = sources_with_flags(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: passes(source, sources[source], cache_folder), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} sources are clean", file=sys.stderr)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
