"""The GPU kit must outlive any of its checks."""

import importlib
import json
import sys
from pathlib import Path


def test_a_failure_a_crash_and_a_hang_are_each_named_as_they_come(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "gpu_kit")
    runner = importlib.import_module("runner")
    results = runner.Results(tmp_path, "correctness", 60, {"device": "none"})
    checks = {
        "print('error: first | cause'); print('error: its echo'); exit(2)": "first | cause",
        "import os; os.abort()": "it said nothing (signal 6)",
        "import time; time.sleep(60)": "not done in 5 s",
        "assert False, 'wrong'": "AssertionError: wrong",
        "pass": "",
    }
    for code, error in checks.items():
        results.add("check", runner.run_process([sys.executable, "-c", code], 5))
        assert json.loads((tmp_path / "correctness.json").read_text())["checks"][-1]["error"] == error
    assert results.run(lambda _: 1 / 0) == {"passed": 1, "FAILED": 5}
    runner.Results(tmp_path, "speed", 60, {})
    table = (tmp_path / "correctness.md").read_text()
    assert "| the kit itself | FAILED | 0 | ZeroDivisionError" in table
    assert "1 passed, 5 failed" in table
