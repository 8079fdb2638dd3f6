"""Runs one command of the program, in a process of its own: a crash or a lack of memory then spares the caller."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from fovea._errors import Error, RunError, error_from
from fovea._libraries import PACKAGE, program_environment


@dataclass
class Ending:
    status: int
    result: dict[str, Any] | None
    error: Error | None

    def checked(self) -> dict[str, Any]:
        if self.status == 0:
            return self.result or {}  # under a launcher, only the first rank has a result
        if self.error:
            raise self.error
        if self.result and "summary" in self.result:
            raise RunError(self.result["summary"])
        raise RunError(f"the program ended with status {self.status}", "it may have said why above")


def show_progress(lines: IO[str]) -> None:
    for line in lines:
        print(line, end="", file=sys.stderr, flush=True)


def wait_through_interrupts(process: "subprocess.Popen[str]") -> bool:
    """Passes each Ctrl-C on, and returns whether one came. The first saves a run, and a later one ends it at once."""
    interrupted = False
    while process.poll() is None:
        try:
            time.sleep(0.02)  # a blocking wait would miss an interrupt that another thread receives
        except KeyboardInterrupt:
            interrupted = True
            process.terminate()
    return interrupted


def run_to_end(words: Sequence[str], environment: dict[str, str]) -> tuple[int, bool]:
    """A terminal gets the program's own progress bars. Elsewhere, as in a notebook, its lines go to `sys.stderr`."""
    has_terminal = sys.stderr is sys.__stderr__ and sys.stderr is not None and sys.stderr.isatty()
    with subprocess.Popen(
        words,
        executable=PACKAGE / "bin/fovea",
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=None if has_terminal else subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        # The copy of the context tells a notebook which cell the lines belong to.
        reader = threading.Thread(target=copy_context().run, args=(show_progress, process.stderr or []))
        reader.start()
        try:
            interrupted = wait_through_interrupts(process)
        finally:
            process.terminate()
            reader.join()
    return process.returncode, interrupted


def run(words: Sequence[str], overrides: Sequence[str] = (), key: str | None = None) -> Ending:
    """Raises KeyboardInterrupt after Ctrl-C, once the program has saved and ended."""
    environment = program_environment()
    if key is not None:
        environment["FOVEA_KEY"] = key
    with tempfile.TemporaryDirectory(prefix="fovea-") as folder:
        overrides_file, reply_file = Path(folder, "overrides.json"), Path(folder, "reply.jsonl")
        overrides_file.write_bytes(os.fsencode(json.dumps(overrides, ensure_ascii=False)))
        reply_file.touch()
        environment |= {"FOVEA_OVERRIDES_FILE": str(overrides_file), "FOVEA_REPLY_FILE": str(reply_file)}
        status, interrupted = run_to_end(["fovea", *words], environment)
        replies = [json.loads(line) for line in reply_file.read_bytes().splitlines()]
    result = next((reply["result"] for reply in reversed(replies) if "result" in reply), None)
    error = next((error_from(reply["error"]) for reply in reversed(replies) if "error" in reply), None)
    if interrupted:
        raise KeyboardInterrupt((result or {}).get("summary", ""))
    return Ending(status, result, error)
