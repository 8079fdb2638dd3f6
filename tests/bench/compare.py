"""Fovea and its peers in turn, on the same networks, weights, images and threads: `./run bench --help`."""

import argparse
import json
import os
import re
import shutil
import statistics
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from cases import CASES, spec_of
from measure import logged_losses, run

HERE = Path(__file__).parent
BUILD = Path(os.environ["FOVEA_BUILD"])
CPUS = len(os.sched_getaffinity(0))
WARM_UP_WINDOWS = 2
# Fovea's allocator keeps freed memory, and these make the peer's malloc do the same.
KEEPS_FREED_MEMORY = ["MALLOC_MMAP_MAX_=0", f"MALLOC_TRIM_THRESHOLD_={16 << 30}"]


def summary(values):
    return {"median": statistics.median(values), "least": min(values), "most": max(values)}


def row(work, unit, fovea, peer, target, **notes):
    """The ratio is Fovea's over the peer's, but the other way round for seconds."""
    own, other = summary(fovea), summary(peer)
    ratio = other["median"] / own["median"] if unit == "s" else own["median"] / other["median"]
    return {"work": work, "unit": unit, "fovea": own, "peer": other, "ratio": ratio, "target": target, **notes}


def ask_peer(timeout=1800, **request):
    words = [sys.executable, "-B", HERE / "peer.py", json.dumps({"cpus": CPUS, **request}, default=str)]
    return run(["env", *KEEPS_FREED_MEMORY, *words], timeout)


def training_rows(name, options, folder):
    case, window = CASES[name], 1 if options.device == "cpu" else 20
    request = {
        "case": name,
        "data": options.data,
        "device": options.device,
        "window": window,
        "windows": WARM_UP_WINDOWS + options.steps,
    }
    best = ask_peer(work="tune", weights=folder / "weights.pth", **request).json()
    (folder / "spec.yaml").write_text(json.dumps(spec_of(case, options.data, folder / "weights.pth", options.device)))

    def fovea():
        shutil.rmtree(folder / "run", ignore_errors=True)
        finished = run(
            [
                BUILD / "bin/fovea",
                "train",
                "-e",
                folder / "spec.yaml",
                "-r",
                folder / "run",
                f"train.steps={request['windows'] * window}",
                f"train.log_every={window}",
            ]
        )
        return finished, logged_losses(folder / "run")

    def peer(**more):
        finished = ask_peer(work="train", **request, **best, **more)
        return finished, finished.json()

    def rates(runs):
        return [
            case.batch * window / (after[0] - before[0])
            for _, readings in runs
            for before, after in pairwise(readings[WARM_UP_WINDOWS - 1 :])
        ]

    sides = list(zip(*((fovea(), peer()) for _ in range(options.rounds)), strict=True))
    notes = {"peer_settings": best, "first_losses": [runs[0][1][0][1] for runs in sides]}
    if options.compile_seconds > 0:
        try:
            notes["others"] = {"torch.compile": summary(rates([peer(compile=True, timeout=options.compile_seconds)]))}
        except RuntimeError as error:
            notes["others"] = {"torch.compile": str(error).strip().splitlines()[-1]}
    yield row(
        f"{case.title}, {case.size[0]}x{case.size[1]}, batch {case.batch}",
        "img/s",
        *map(rates, sides),
        case.target,
        **notes,
    )
    if window == 1:
        yield row(
            "  command to first step",
            "s",
            *([readings[0][0] - job.started for job, readings in runs] for runs in sides),
            3,
        )
    yield row("  peak memory", "MB", *([job.peak_megabytes for job, _ in runs] for runs in sides), 0.8)


def loader_rows(options):
    for name, images in (("flowers", options.data / "flowers"), ("coco_tiny", options.data / "coco_tiny/train2017")):
        peers = ask_peer(work="load", folder=images, rounds=options.rounds).json()
        best = max(peers, key=lambda settings: statistics.median(peers[settings]))
        for title, cache_gb, target in (("Loader", 0, 3), ("Loader from its cache", 2, 10)):
            rates = run([BUILD / "tests/fovea-data-bench", "load", images, cache_gb, options.rounds]).json()
            yield row(f"{title}, {name}", "img/s", rates, peers[best], target, peer_settings=best)


def write_coco_files(oracle, folder, copies=50):
    """COCO's own hundred test images and their detections, repeated under new ids."""
    labels = json.loads((oracle / "instances_val2014_100.json").read_text())
    boxes, masks = (
        json.loads((oracle / f"results/instances_val2014_fake{kind}100_results.json").read_text())
        for kind in ("bbox", "segm")
    )

    def repeated(entries, key):
        return [{**entry, key: entry[key] + copy * 10**6} for copy in range(copies) for entry in entries]

    labels["images"] = [{**image, "file_name": f"{image['id']}.jpg"} for image in repeated(labels["images"], "id")]
    labels["annotations"] = [
        {**entry, "id": index + 1} for index, entry in enumerate(repeated(labels["annotations"], "image_id"))
    ]
    (folder / "labels.json").write_text(json.dumps(labels))
    (folder / "results.json").write_text(
        json.dumps(repeated([box | mask for box, mask in zip(boxes, masks, strict=True)], "image_id"))
    )
    return folder / "labels.json", folder / "results.json"


def coco_rows(options, folder):
    files = write_coco_files(options.data / "coco_eval_oracle", folder)
    commands = {"fovea": [BUILD / "tests/fovea-data-bench", "coco"]}
    commands |= {
        library: [sys.executable, "-B", HERE / "peer_coco.py", library]
        for library in ("pycocotools", "hotcoco", "faster-coco-eval")
    }
    rounds = [{name: run([*words, *files]).json() for name, words in commands.items()} for _ in range(options.rounds)]
    for metric in ("box_ap", "mask_ap"):
        scores = {name: report[metric] for name, report in rounds[0].items()}
        assert max(scores.values()) - min(scores.values()) < 1e-6, scores
    seconds = {name: [reports[name]["seconds"] for reports in rounds] for name in commands}
    yield row(
        "COCO evaluation, 5,000 images",
        "s",
        seconds.pop("fovea"),
        seconds.pop("pycocotools"),
        25,
        others={name: summary(values) for name, values in seconds.items()},
    )


def cell(figures):
    if isinstance(figures, str):
        return figures
    return "{} ({}-{})".format(*(f"{value:.0f}" if value >= 100 else f"{value:.3g}" for value in figures.values()))


def main():
    works = [*CASES, "loader", "coco"]
    parser = argparse.ArgumentParser("./run bench", description=__doc__.split(" `")[0])
    parser.add_argument(
        "works", nargs="*", default=works, metavar="WORK", help=f"of {', '.join(works)}; by default all"
    )
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("FOVEA_TEST_DATA"), help="by default FOVEA_TEST_DATA"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side")
    parser.add_argument("--steps", type=int, default=5, help="timed steps of each run; on a GPU, timed windows of 20")
    parser.add_argument("--compile-seconds", type=int, default=900, help="for torch.compile's run; 0 leaves it out")
    parser.add_argument("--json", type=Path, default=Path("build/bench.json"))
    options = parser.parse_args()
    if options.data is None or not set(options.works) <= set(works):
        parser.error(f"it needs the folder of the public data, and takes only {', '.join(works)}")
    options.data = options.data.resolve()

    processor = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    report = {"cpu": processor, "cpus": CPUS, "device": options.device, "rows": []}
    print(f"{CPUS} CPUs ({processor}), device {options.device}; medians, with the least and the most\n")
    print("| Work | Unit | Fovea | Peer | Ratio | Target | Others |\n|---|---|---|---|---|---|---|")
    for work in options.works:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            rows = {"loader": loader_rows(options), "coco": coco_rows(options, folder)}.get(work) or training_rows(
                work, options, folder
            )
            for found in rows:
                others = "; ".join(f"{name} {cell(figures)}" for name, figures in found.get("others", {}).items())
                sides = f"{cell(found['fovea'])} | {cell(found['peer'])} | {found['ratio']:.2f}"
                print(f"| {found['work']} | {found['unit']} | {sides} | {found['target']} | {others} |", flush=True)
                report["rows"].append(found)
                options.json.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
