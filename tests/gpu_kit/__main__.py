"""Checks and times the whole of Fovea on this machine's GPU, with its own PyTorch, compiling and downloading nothing.

usage: python3 KIT [correctness] [speed] [KEY=VALUE...]
  device=cuda|cpu   cpu rehearses the kit at small sizes, and its figures say nothing of a GPU
  only=PATTERN      run the checks whose names match this regular expression
  out=FOLDER        gets PART.md, PART.json and PART.log; by default gpu-check-results
  minutes=N         the limit of each part; by default 7.5 on a GPU, and 60 on the CPU
  steps=N           of each network's training; by default 300 on a GPU, and 8 on the CPU
  precisions=A,B    of those trainings; by default bf16,fp16
  compiler=NAME     the backend of torch.compile; by default inductor on a GPU, and aot_eager on the CPU
"""

import json
import os
import sys
import tempfile
from collections import Counter
from functools import partial
from importlib.metadata import version
from pathlib import Path

import correctness
import speed
from host import KIT, Host, install_wheel
from runner import Results, first_error

PARTS = {"correctness": correctness.run, "speed": speed.run}
ON_ANY_DEVICE = {"only": "", "out": "gpu-check-results", "precisions": "bf16,fp16"}
DEFAULTS = {
    "cuda": {"minutes": "7.5", "steps": "300", "compiler": "inductor"},
    "cpu": {"minutes": "60", "steps": "8", "compiler": "aot_eager"},
}


def read_arguments(words):
    parts = [word for word in words if "=" not in word] or list(PARTS)
    given = dict(word.split("=", 1) for word in words if "=" in word)
    device = given.pop("device", "cuda")
    defaults = ON_ANY_DEVICE | DEFAULTS.get(device, {})
    if device not in DEFAULTS or not set(parts) <= set(PARTS) or not set(given) <= set(defaults):
        sys.exit(__doc__)
    return parts, {"device": device, **defaults, **given}


def main():
    parts, options = read_arguments(sys.argv[1:])
    with tempfile.TemporaryDirectory(prefix="fovea-kit-") as work:
        try:
            install_wheel(Path(work))
            host = Host(Path(work), options)
            host.product = json.loads(host.kit_program("fovea-kit", "describe", host.device).stdout)
        except Exception as error:
            sys.exit(f"The kit cannot start: {first_error(str(error))}\nWithout a GPU, device=cpu rehearses it.")
        host.share_with_checks()
        facts = {
            "commit": (KIT / "commit").read_text().strip(),
            "device": host.product["device"],
            "cores": len(os.sched_getaffinity(0)),
            **{package: version(package) for package in ("torch", "onnxruntime")},
        }
        counts = Counter()
        for part in parts:
            results = Results(Path(options["out"]), part, 60 * float(options["minutes"]), facts, options["only"])
            counts += results.run(partial(PARTS[part], host))
        return 1 if counts["FAILED"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
