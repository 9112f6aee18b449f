"""Composes the scenes that finding.spec.ts shows the camera: `scenes.py FOLDER BUNDLE`.

The things are renders of Google's Scanned Objects, on a generated table. No scene shows a view that was taught.
"""

import io
import sys
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from fewshot_mobile import Recognizer
from tests.web.support.material import ROOT, write_clip

FRAME = (1280, 720)
OBJECTS = {
    "lunch box": "gso_Olive_Kids_Dinosaur_Land_Lunch_Box",
    "toy bus": "gso_SCHOOL_BUS",
    "trainer": "gso_TZX_Runner",
    "bowl": "gso_Now_Designs_Bowl_Akita_Black",
    "hammer": "gso_Cole_Hardware_Hammer_Black",
    "scissors": "gso_Diamond_Visions_Scissors_Red",
}
TAUGHT = ("lunch box", "toy bus", "trainer")
TAUGHT_VIEWS = range(1, 5)
# Each thing has its middle in shares of the frame, and its longer side as a share of the frame's short side.
STRANGERS = [("bowl", 0.5, 0.2, 0.25), ("hammer", 0.3, 0.85, 0.35), ("scissors", 0.6, 0.85, 0.25)]
SCENES = {
    "small": [*STRANGERS, ("toy bus", 0.92, 0.5, 0.17)],
    "two": [("trainer", 0.22, 0.5, 0.6), ("toy bus", 0.78, 0.5, 0.65)],
    "strangers": STRANGERS,
    "midway": [("lunch box", 0.5, 0.5, 0.4)],
    "near": [("lunch box", 0.5, 0.5, 0.95)],
    "overfilled": [("lunch box", 0.5, 0.5, 3.0)],
}


def view_of(name, number):
    with zipfile.ZipFile(ROOT.parent / "shared" / "data" / "objects.zip") as archive:
        files = sorted(path for path in archive.namelist() if f"/{OBJECTS[name]}/" in path and path.endswith(".webp"))
        return Image.open(io.BytesIO(archive.read(files[number]))).convert("RGBA")


def table(size, seed=0):
    """Boards of wood."""
    rng = np.random.default_rng(seed)
    grain = sum(
        np.asarray(Image.fromarray(rng.normal(0, depth, cells).astype("f")).resize(size, Image.Resampling.BICUBIC))
        for cells, depth in [((8, 2), 0.05), ((60, 4), 0.04), ((300, 12), 0.035)]
    )
    grain[size[1] // 7 :: size[1] // 4] -= 0.35
    return Image.fromarray(((1 + grain)[..., None] * [186, 146, 104]).clip(0, 255).astype(np.uint8))


def compose(ground, things, view=0):
    scene = ground.copy()
    for name, x, y, side in things:
        thing = view_of(name, view)
        scale = side * min(scene.size) / max(thing.size)
        thing = thing.resize((round(scale * thing.width), round(scale * thing.height)), Image.Resampling.LANCZOS)
        left, top = round(x * scene.width - thing.width / 2), round(y * scene.height - thing.height / 2)
        shadow = Image.new("L", scene.size)
        shadow.paste(90, (left + 4, top + 8), thing)
        scene.paste("black", mask=shadow.filter(ImageFilter.BoxBlur(6)))
        scene.paste(thing, (left, top), thing)
    return scene


def close_up(name, view):
    return compose(Image.new("RGB", (480, 480), (205, 205, 200)), [(name, 0.5, 0.5, 0.75)], view)


def write(out, bundle):
    recognizer = Recognizer.open(out / "three.fsm", bundle)
    for name in TAUGHT:
        paths = [out / f"{name} {view}.png" for view in TAUGHT_VIEWS]
        for view, path in zip(TAUGHT_VIEWS, paths, strict=True):
            close_up(name, view).save(path)
        recognizer.teach(name, paths)
    recognizer.save()
    scenes = {name: compose(table(FRAME), things) for name, things in SCENES.items()}
    scenes["dark"] = scenes["strangers"].point(lambda level: level // 8)
    for name, scene in scenes.items():
        scene.save(out / f"{name}.png", compress_level=1)
        write_clip(out / f"{name}.y4m", [scene], FRAME)


if __name__ == "__main__":
    write(*map(Path, sys.argv[1:]))
