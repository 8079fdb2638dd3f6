"""The kit's first part: the list of its checks. They run side by side, since none is timed or fills the GPU."""

import json
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

from host import KIT
from runner import run_process

THREADS_PER_CHECK = 2
SANITIZER_TOOLS = ("memcheck", "racecheck", "synccheck")


def product_checks(host):
    """Each is a name, and a function of scenarios.py with its arguments."""
    yield "real photos, from Python", ["learn_photos"]
    yield "several ranks", ["train_on_ranks"]
    for network in host.product["networks"]:
        for precision in host.options["precisions"].split(","):
            yield f"{network}: whole run in {precision}", ["whole_run", network, precision]
        yield f"{network}: CUDA graphs", ["train_with_graphs", network]


def device_test_filters(host, results):
    for network in host.product["networks"]:
        yield f"{network}: device tests", f"Networks/*/{network}"
    listing = run_process(host.command("device_tests", "--gtest_list_tests"), 60)
    if listing.error:
        results.add("listing the device tests", listing)
    for suite in re.findall(r"^(\w+)\.$", listing.output, re.MULTILINE):
        yield f"device tests: {suite}", f"{suite}.*"


def run(host, results):
    cores = len(os.sched_getaffinity(0))
    threads = 1 if host.is_rehearsal else THREADS_PER_CHECK
    variables = {"OMP_NUM_THREADS": str(threads), "FOVEA_TEST_DEVICE": "pretend" if host.is_rehearsal else "cuda"}

    def attempt(words):
        return run_process(words, min(900 if host.is_rehearsal else 240, results.seconds_left()), variables)

    def run_scenario(name, arguments):
        ended = attempt([sys.executable, KIT / "scenarios.py", *arguments])
        figures = {} if ended.error else json.loads(ended.output.splitlines()[-1])
        details = ", ".join(f"{key} {value}" for key, value in figures.items())
        results.add(name, ended, details, figures, skipped="needs" in figures)

    def run_device_tests(name, pattern):
        ended = attempt(host.command("device_tests", f"--gtest_filter={pattern}"))
        outcomes = re.findall(r"^\[ +(OK|SKIPPED|FAILED) +\] (\S+?),? .*\(\d+ ms\)$", ended.output, re.MULTILINE)
        if not outcomes and not ended.error:
            ended.error = f"no test matches {pattern}"
        others = [f"{outcome.lower()}: {test}" for outcome, test in outcomes if outcome != "OK"]
        passed = len(outcomes) - len(others)
        results.add(name, ended, "; ".join([f"{passed} passed", *others]), skipped=passed == 0)

    def run_sanitizer(name, tool):
        """Each tensor gets an allocation of its own, or a read past its end would go unseen."""
        sanitizer = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path="/usr/local/cuda/bin")
        if host.is_rehearsal or not sanitizer:
            return results.add(name, attempt(["true"]), "needs a GPU and compute-sanitizer", skipped=True)
        words = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", sanitizer, "--tool", tool, "--error-exitcode", "1"]
        results.add(name, attempt([*words, *host.command("device_tests", "--gtest_filter=FusedKernels.AgreeWith*")]))

    checks = [(run_scenario, *check) for check in product_checks(host)]
    checks += [(run_device_tests, *check) for check in device_test_filters(host, results)]
    checks += [(run_sanitizer, f"compute-sanitizer: {tool}", tool) for tool in SANITIZER_TOOLS]
    with ThreadPoolExecutor(max(cores // threads, 1)) as pool:
        for pending in [pool.submit(*check) for check in checks if results.wants(check[1])]:
            pending.result()
