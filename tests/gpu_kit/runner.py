"""Runs checks in processes of their own, and writes each result as it comes."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
import traceback
from collections import Counter
from dataclasses import dataclass, field

# In the order of how much they say: Fovea's and LibTorch's own errors, a failed test, a Python exception.
ERROR_PATTERNS = [
    r"^(?:RuntimeError: )?error: (.*)",
    r"C\+\+ exception with description (.*)",
    r"^(\S+: Failure\n.*(?:\n.*)?)",
    r"^([\w.]*(?:Error|Exception)\b.*)",
]


def first_error(output):
    for pattern in ERROR_PATTERNS:
        if found := re.search(pattern, output, re.MULTILINE):
            return " ".join(found[1].split())[:400]
    return next((line for line in reversed(output.splitlines()) if line.strip()), "it said nothing")[:400]


def end_group(process):
    """Once: after the process has been waited for and its group is gone, its id may become another's."""
    if getattr(process, "group_is_ended", False):
        return
    process.group_is_ended = True
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@dataclass
class Ended:
    """`error` is empty where the process ended well."""

    output: str = ""
    log: str = ""
    error: str = ""
    seconds: float = 0


def run_process(words, limit, variables=None):
    if limit < 5:
        return Ended(error="not run: this part's time was up")
    start = time.monotonic()
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
    ):
        environment = os.environ | (variables or {})
        process = subprocess.Popen(words, stdout=output, stderr=errors, env=environment, start_new_session=True)
        try:
            status = process.wait(limit)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            end_group(process)
        output.seek(0)
        errors.seek(0)
        ended = Ended(output.read(), seconds=time.monotonic() - start)
        ended.log = errors.read() + ended.output
    if status is None:
        ended.error = f"not done in {limit:.0f} s"
    elif status != 0:
        ended.error = first_error(ended.log) + (f" (signal {-status})" if status < 0 else "")
    return ended


@dataclass
class Results:
    """Of one part, whose files are named after it."""

    folder: os.PathLike
    part: str
    seconds: float
    facts: dict
    only: str = ""
    rows: list = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self):
        self.deadline = time.monotonic() + self.seconds
        self.folder.mkdir(parents=True, exist_ok=True)
        for extension in ("md", "json", "log"):
            self.file(extension).write_text("")
        facts = "; ".join(f"{name}: {value}" for name, value in self.facts.items())
        self.write(
            f"## {self.part.capitalize()}\n\n{facts}\n\n| Check | Result | Seconds | Details |\n|---|---|---|---|"
        )

    def file(self, extension):
        return self.folder / f"{self.part}.{extension}"

    def wants(self, name):
        return re.search(self.only, name) is not None

    def seconds_left(self):
        return self.deadline - time.monotonic()

    def write(self, text):
        print(text, flush=True)
        with self.file("md").open("a") as table:
            print(text, file=table)

    def add(self, name, ended, details="", figures=None, skipped=False):
        result = "FAILED" if ended.error else "skipped" if skipped else "passed"
        row = {"check": name, "result": result, "seconds": round(ended.seconds, 1)}
        with self.lock:
            self.rows.append(row | {"details": details, "error": ended.error, "figures": figures})
            said = "; ".join(filter(None, [ended.error, details])).replace("|", "\\|")
            self.write(f"| {name} | {result} | {ended.seconds:.0f} | {said} |")
            self.file("json").write_text(json.dumps({**self.facts, "checks": self.rows}, indent=1))
            with self.file("log").open("a") as logs:
                print(f"===== {name}\n{ended.log[-20_000:]}", file=logs)

    def run(self, work):
        """Returns the counts by result of the rows that `work` adds."""
        try:
            work(self)
        except Exception:
            trace = traceback.format_exc()
            self.add("the kit itself", Ended(log=trace, error=first_error(trace)))
        counts = Counter(row["result"] for row in self.rows)
        self.write(f"\n{counts['passed']} passed, {counts['FAILED']} failed, {counts['skipped']} skipped\n")
        return counts
