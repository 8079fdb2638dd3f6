"""The report, as a browser lays it out."""

import html
import json
import re
import shutil
import subprocess

import pytest
from PIL import Image

MEASURE = """<script>addEventListener("load", () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const rows = all(".matrix .end").map(label => label.getBBox());
  const cut = text => {
    const own = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    return own.left < frame.left - 1 || own.right > frame.right + 1 || own.top < frame.top - 1;
  };
  document.title = JSON.stringify({
    fetched: performance.getEntriesByType("resource").length,
    overflow: document.documentElement.scrollWidth > innerWidth,
    pictures: all("#worst img").map(image => image.naturalWidth),
    curves: all("#curves polyline").map(line => line.points.length),
    precision: all("#precision polyline").length,
    classes: all("#classes td:first-child").map(cell => cell.textContent),
    shares: all("#time meter").reduce((sum, meter) => sum + meter.value, 0),
    top1: document.querySelector(".tile b").textContent,
    pitch: rows[1].y - rows[0].y,
    cut: all("text").filter(cut).map(text => text.textContent),
    injected: all("blink").length,
  });
})</script>"""


def measured(report):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    page = report.with_name("measured.html")
    page.write_text(report.read_text() + MEASURE)
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--window-size=1200,900", "--dump-dom"]
    command = ["chromium", *flags, f"--user-data-dir={report.with_name('profile')}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))


@pytest.mark.parametrize("count", [2, 80])
def test_the_report_is_whole_offline_and_readable(fovea, tmp_path, count):
    names = ["<blink>&'\"", *(f"class {index:02} with a long name" for index in range(1, count))]
    for name in names:
        (tmp_path / "images" / name).mkdir(parents=True)
        for index in range(max(2, 40 // count)):
            Image.effect_noise((48, 40), 50).convert("RGB").save(tmp_path / "images" / name / f"{index}.png")
    spec = {
        "results_dir": "run",
        "device": "cpu",
        "model": {"type": "classification", "backbone": "resnet10", "input_size": 32},
        "dataset": {"train": "images", "val_fraction": 0.5},
        "train": {"epochs": 1, "batch_size": 10},
    }
    (tmp_path / "spec.yaml").write_text(json.dumps(spec))
    fovea("train", "-e", tmp_path / "spec.yaml")
    fovea("train", "-e", tmp_path / "spec.yaml", "train.epochs=2")
    assert "The best validation" in (tmp_path / "run/report.html").read_text()
    fovea("evaluate", "-e", tmp_path / "spec.yaml")

    page = measured(tmp_path / "run/report.html")
    steps = 2 * (max(20, count) // 10)
    assert page["curves"] == [steps, steps, 2, 2, 2]
    assert (page["fetched"], page["overflow"], page["injected"], page["cut"]) == (0, False, 0, [])
    assert (page["classes"], page["precision"]) == (names, count)
    assert page["pictures"]
    assert set(page["pictures"]) == {48}
    assert page["shares"] == pytest.approx(1, abs=0.01)
    assert page["pitch"] >= 11
    assert page["top1"] == f"{json.loads((tmp_path / 'run/evaluate/metrics.json').read_text())['top1']:.3f}"
