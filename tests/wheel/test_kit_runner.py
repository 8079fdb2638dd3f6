"""The GPU kit must outlive any of its checks."""

import importlib
import json
import sys
from pathlib import Path


def test_a_failure_a_crash_and_a_hang_are_each_named_as_they_come(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "gpu_kit")
    runner = importlib.import_module("runner")
    results = runner.Results(tmp_path, {"device": "none"})
    results.start_part("correctness", 60)
    checks = {
        "print('error: first | cause'); print('error: its echo'); exit(2)": "first | cause",
        "import os; os.abort()": "it said nothing (signal 6)",
        "import time; time.sleep(60)": "not done in 5 s",
        "assert False, 'wrong'": "AssertionError: wrong",
        "pass": "",
    }
    for code, error in checks.items():
        results.add("check", runner.run_process([sys.executable, "-c", code], 5))
        assert json.loads((tmp_path / "results.json").read_text())["checks"][-1]["error"] == error
    assert results.finish() == 1
    assert "1 passed, 4 failed" in (tmp_path / "results.md").read_text()
