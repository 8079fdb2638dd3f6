"""The kit's programs on this machine, and the settings that its checks share."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

KIT = Path(__file__).resolve().parent
LOADER = "/lib64/ld-linux-x86-64.so.2"


def run_checked(words, **options):
    finished = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    if finished.returncode != 0:
        raise RuntimeError(f"{finished.stderr}{finished.stdout}\n{words} ended with status {finished.returncode}")
    return finished


def install_wheel(work):
    """Into a folder of its own, which this process and all that it starts then use."""
    site = work / "site"
    (wheel,) = KIT.glob("fovea_vision-*.whl")
    run_checked([sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--target", site, wheel])
    sys.path.insert(0, str(site))
    from fovea._libraries import program_environment

    os.environ.update(program_environment())
    os.environ["LD_LIBRARY_PATH"] += f":{site}/fovea/lib"
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))


@dataclass
class Host:
    work: Path
    options: dict
    product: dict = field(default_factory=dict)

    def share_with_checks(self):
        os.environ["FOVEA_KIT_HOST"] = json.dumps([str(self.work), self.options, self.product])

    @classmethod
    def shared(cls):
        work, options, product = json.loads(os.environ["FOVEA_KIT_HOST"])
        return cls(Path(work), options, product)

    @property
    def device(self):
        return self.options["device"]

    @property
    def is_rehearsal(self):
        return self.device == "cpu"

    def command(self, program, *words):
        """A rehearsal hides the system's list of libraries, so that an installed CUDA toolkit covers up no gap."""
        loader = [LOADER, "--inhibit-cache"] if self.is_rehearsal else []
        folder = self.work / "site/fovea/bin" if program == "fovea" else KIT / "bin"
        return [*loader, str(folder / program), *map(str, words)]

    def kit_program(self, program, *words):
        return run_checked(self.command(program, *words))

    def fovea(self, *words):
        return self.kit_program("fovea", *words)
