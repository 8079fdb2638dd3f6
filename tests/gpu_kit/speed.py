"""The kit's second part: Fovea, eager PyTorch and torch.compile. Each is timed while nothing else runs."""

import json
import select
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from host import KIT
from runner import Ended, end_group, first_error, run_process
from speed_cases import cases_for, seconds_per_timing, spec_of

SIDES = ["Fovea", "eager", "torch.compile"]
SECONDS_TO_TIME_A_COMPILED_CASE = 15


class PeerProcess:
    """A process of speed_peer.py. It lives through all its turns, so that it imports and tunes only once."""

    def __init__(self, host, index):
        self.log = host.work / f"peer{index}.log"
        with self.log.open("w") as log:
            words = [sys.executable, KIT / "speed_peer.py", str(index)]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.process = subprocess.Popen(words, **pipes, bufsize=0, start_new_session=True)
        self.error = ""

    def ask(self, request, limit):
        """After one failure, every later request gives that one's error."""
        start, answer = time.monotonic(), b""
        if not self.error and limit < 5:
            self.error = "not run: this part's time was up"
        if not self.error:
            try:
                self.process.stdin.write(f"{request}\n".encode())
                is_in_time = bool(select.select([self.process.stdout], [], [], limit)[0])
            except BrokenPipeError:
                is_in_time = True
            answer = self.process.stdout.readline() if is_in_time else b""
            if not answer:
                self.error = first_error(self.said()) if is_in_time else f"'{request}' was not done in {limit:.0f} s"
        if self.error:
            end_group(self.process)
        return Ended(answer.decode(), self.said(), self.error, time.monotonic() - start)

    def said(self):
        return self.log.read_text(errors="replace")


def cell(figures, way):
    if way not in figures:
        return "-"
    memory = f", {figures[way]['peak_gb']:.1f} GB" if "peak_gb" in figures[way] else ""
    return f"{figures[way]['images_per_second']:.1f}{memory}"


def write_tables(results, figures_by_case):
    for way, title in [("files", "From JPEG files"), ("resident", "On a resident batch")]:
        results.write(f"\n### {title}: images/s and peak memory\n")
        results.write(f"| Case | {' | '.join(SIDES)} | Fovea over eager | Fovea over compiled |\n{'|---' * 6}|")
        for case, sides in figures_by_case.items():
            cells = [cell(sides.get(side, {}), way) for side in SIDES]
            own, *others = [sides.get(side, {}).get(way, {}).get("images_per_second") for side in SIDES]
            ratios = [f"{own / other:.2f}" if own and other else "-" for other in others]
            results.write(f"| {' | '.join([case.name, *cells, *ratios])} |")
    for case, sides in figures_by_case.items():
        if kernels := sides["Fovea"].get("kernels"):
            results.write(f"\n### Fovea's costliest kernels in a step of {case.name}\n")
            results.write("| Kernel | Calls | ms | Share |\n|---|---|---|---|")
            for row in kernels:
                results.write(
                    f"| `{row['name'][:120]}` | {row['calls']} | {row['milliseconds']:.2f} | {row['share']:.0%} |"
                )


def run(host, results):
    cases = {index: case for index, case in enumerate(cases_for(host)) if results.wants(case.name)}
    figures_by_case = {case: {} for case in cases.values()}
    if not cases:
        return

    def limit(seconds):
        return min(10 * seconds if host.is_rehearsal else seconds, results.seconds_left())

    def record(case, side, ended):
        lines = [json.loads(line) for line in ended.output.splitlines() if line.startswith("{") and line.endswith("}")]
        figures = figures_by_case[case][side] = {key: value for line in lines for key, value in line.items()}
        details = f"images/s from files: {cell(figures, 'files')}; resident: {cell(figures, 'resident')}"
        results.add(f"{case.name}: {side}", ended, details if figures else "", figures)

    def time_fovea(case):
        spec, results_dir = host.work / "speed.yaml", host.work / "speed_run"
        try:
            spec.write_text(json.dumps(spec_of(case, host, results_dir)))
        except KeyError as task:
            return Ended(error=f"speed_cases.py has no data for the task {task}")
        ended = run_process(host.command("fovea-kit", "speed", spec, seconds_per_timing(host)), limit(60))
        shutil.rmtree(results_dir, ignore_errors=True)
        return ended

    results.add("the files to train from", run_process([sys.executable, KIT / "speed_data.py"], limit(60)))
    for case in cases.values():
        record(case, "Fovea", time_fovea(case))

    peers = {case: PeerProcess(host, index) for index, case in cases.items() if case.backbone}
    try:
        for peer in peers.values():
            peer.ask("ready", limit(60))
        for case, peer in peers.items():
            record(case, "eager", peer.ask("eager", limit(60)))
        time_to_compile = results.seconds_left() - SECONDS_TO_TIME_A_COMPILED_CASE * len(peers)
        with ThreadPoolExecutor(len(peers) + 1) as pool:
            list(pool.map(lambda peer: peer.ask("compile", time_to_compile), peers.values()))
        for case, peer in peers.items():
            record(case, "torch.compile", peer.ask("compiled", limit(90)))
            end_group(peer.process)
    finally:
        for peer in peers.values():
            end_group(peer.process)
    write_tables(results, figures_by_case)
