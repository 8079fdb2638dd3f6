"""Runs one side of a comparison in a process of its own."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Finished:
    started: float
    output: str
    peak_megabytes: float

    def json(self):
        return json.loads(self.output.splitlines()[-1])


def family_of(process):
    children = [
        child for path in Path(f"/proc/{process}/task").glob("*/children") for child in path.read_text().split()
    ]
    return [process, *(member for child in children for member in family_of(child))]


def kilobytes(process, file, pattern):
    return sum(map(int, re.findall(rf"{pattern}:\s*(\d+)", Path(f"/proc/{process}/{file}").read_text())))


def run(words, timeout=1800):
    """The peak is the largest process's, with the most that the others held for themselves alone."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, largest, others, polls = time.time(), 0, 0, 0
        job = subprocess.Popen([str(word) for word in words], stdout=output, stderr=errors, start_new_session=True)
        try:
            while job.poll() is None and time.time() < started + timeout:
                with contextlib.suppress(OSError):
                    peaks = {member: kilobytes(member, "status", "VmHWM") for member in family_of(job.pid)}
                    largest = max(largest, peaks.pop(max(peaks, key=peaks.get)))
                    if (polls := polls + 1) % 10 == 0:  # this reading walks their page tables
                        others = max(
                            others, sum(kilobytes(member, "smaps_rollup", "Private_Dirty") for member in peaks)
                        )
                time.sleep(0.1)
        finally:
            if job.poll() is None:
                os.killpg(job.pid, signal.SIGKILL)
        output.seek(0)
        errors.seek(0)
        if job.wait() != 0:
            late = time.time() >= started + timeout
            raise RuntimeError(f"not done in {timeout} s" if late else f"{words[:2]} failed:\n{errors.read()[-2000:]}")
        return Finished(started, output.read(), (largest + others) * 1.024e-3)


def logged_losses(results):
    """The time and the loss of each report of a Fovea run."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    return [
        (event.wall_time, event.value)
        for event in EventAccumulator(str(results / "tensorboard")).Reload().Scalars("train/loss")
    ]
