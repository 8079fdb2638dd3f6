"""Writes synthetic datasets whose signal is lost when images are read and sampled in the usual way.

usage: hard_data.py thermal|fifth_band|large|rare FOLDER [PHOTOS]

`rare` needs PHOTOS, a folder with a subfolder of at least 100 JPEG files for each of five classes.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

random = np.random.default_rng(21)


def place(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def smooth_noise(side, cells):
    """From 0 to 1."""
    coarse = Image.fromarray(random.random((cells, cells), dtype=np.float32))
    return np.asarray(coarse.resize((side, side), Image.Resampling.BILINEAR))


def draw_shape(draw, name, box, fill):
    left, top, right, bottom = box
    if name == "disc":
        draw.ellipse([left, top, right - 1, bottom - 1], fill=fill)
    else:
        draw.polygon([(left, bottom - 1), (right - 1, bottom - 1), ((left + right - 1) / 2, top)], fill=fill)


def shape_on_noise(name, side=96):
    """From 0 to 1."""
    size = random.integers(side // 4, side // 2)
    left, top = random.integers(side // 8, side - side // 8 - size, 2)
    inside = Image.new("L", (side, side))
    draw_shape(ImageDraw.Draw(inside), name, (left, top, left + size, top + size), 1)
    return 0.4 * smooth_noise(side, 6) + 0.1 * random.random((side, side)) + 0.5 * np.asarray(inside)


def class_files(folder, extension):
    for split, count in (("train", 100), ("val", 25), ("test", 50)):
        for name in ("disc", "triangle"):
            for number in range(count):
                yield name, place(folder / split / name / f"{number}.{extension}")


def thermal(folder):
    """All values lie in 200 levels that share their high byte."""
    for name, path in class_files(folder, "png"):
        Image.fromarray((7440 + 200 * shape_on_noise(name)).astype(np.uint16)).save(path)


def fifth_band(folder):
    """The other four have shapes too, which say nothing of the class."""
    for name, path in class_files(folder, "tif"):
        names = [*random.choice(["disc", "triangle"], 4), name]
        pages = [Image.fromarray((1000 + 40000 * shape_on_noise(own)).astype(np.uint16)) for own in names]
        pages[0].save(path, save_all=True, append_images=pages[1:])


def large(folder, side=4000, objects=40):
    """Objects of 16 to 32 pixels, whose colour says nothing of their class."""
    names = ("disc", "triangle")
    place(folder / "classes.txt").write_text("\n".join(names))
    for split, count in (("train", 12), ("val", 2), ("test", 4)):
        for number in range(count):
            ground = [110 * smooth_noise(side, 150) + 50 * smooth_noise(side, 700) for _ in range(3)]
            image = Image.fromarray(np.dstack(ground).astype(np.uint8))
            lines = []
            for _ in range(objects):
                label, size = random.integers(2), random.integers(16, 33)
                left, top = random.integers(0, side - size, 2)
                colour = tuple(random.integers(140, 256, 3))
                draw_shape(ImageDraw.Draw(image), names[label], (left, top, left + size, top + size), colour)
                shares = np.array([left + size / 2, top + size / 2, size, size]) / side
                lines.append(" ".join(map(str, [label, *shares])))
            image.save(place(folder / split / "images" / f"{number}.jpg"), quality=90)
            place(folder / split / "labels" / f"{number}.txt").write_text("\n".join(lines))


def rare(folder, photos):
    """The last class has 5 of the 245 training photos. The other splits are even."""
    classes = sorted(path for path in Path(photos).iterdir() if path.is_dir())
    for own in classes:
        files = sorted(own.glob("*.jpg"))
        train = files[: 5 if own == classes[-1] else 60]
        for split, chosen in (("train", train), ("val", files[60:75]), ("test", files[75:100])):
            for path in chosen:
                shutil.copy(path, place(folder / split / own.name / path.name))


if __name__ == "__main__":
    kinds = {kind.__name__: kind for kind in (thermal, fifth_band, large, rare)}
    if len(sys.argv) < 3 or sys.argv[1] not in kinds:
        sys.exit(__doc__)
    kinds[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
