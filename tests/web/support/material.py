"""Writes the photos, camera clips and Python's own answers that the browser tests use: `material.py KIND FOLDER`."""

import csv
import json
import random
import sys
import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy
from PIL import Image, ImageFilter

from fewshot_mobile import Recognizer
from fewshot_mobile.demo.site import write_site
from fewshot_mobile.runtime.bundle.opening import read_manifest
from fewshot_mobile.runtime.coaching import coach, quality
from fewshot_mobile.runtime.coaching.review import held_out_scores
from fewshot_mobile.runtime.heads import focus
from fewshot_mobile.runtime.photos import copies
from fewshot_mobile.runtime.photos.images import load_photo
from fewshot_mobile.runtime.profile.editing import Profile
from tests.conformance.later_version import write_later_bundle, write_later_profile
from tests.runtime.pictures import add_pictures, encoded, picture, turned, write_video

ROOT = Path(__file__).parents[3]
TINY = ROOT / "tests" / "fixtures" / "format1" / "bundle"
KINDS = TINY.parent / "kinds"
NAMES = ["2", "10", "clé"]
CAMERA = (480, 480)


def write_clip(path, frames, size=CAMERA, rate=2):
    """What Chromium's fake camera plays, round and round, at `rate` frames a second."""
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{size[0]} H{size[1]} F{rate}:1 Ip A1:1 C420jpeg\n".encode())
        for frame in frames:
            luma, *chroma = frame.convert("RGB").resize(size).convert("YCbCr").split()
            # Video keeps to the levels 16 to 235, and 16 to 240 for colour.
            planes = [luma.point(lambda level: round(16 + level * 219 / 255))]
            planes += [plane.reduce(2).point(lambda level: round(16 + level * 224 / 255)) for plane in chroma]
            file.write(b"FRAME\n" + b"".join(plane.tobytes() for plane in planes))


def python_answers(profile, bundle, taught, asked):
    recognizer = Recognizer.open(profile, bundle)
    for name, photos in taught.items():
        if name is None:
            recognizer.teach_none(photos)
        else:
            recognizer.teach(name, photos)
    recognizer.save()
    answers = {photo: recognizer.predict(photo) for photo in asked}
    return {
        photo.relative_to(profile.parent).as_posix(): {
            "label": answer.label,
            "best": answer.best,
            "scores": answer.scores,
            "box": answer.box,
            "match": answer.objects[answer.best].match,
        }
        for photo, answer in answers.items()
    }


def generated(out):
    write_site(TINY, out / "site")
    for kind in (0, 1, 2, None):
        for seed in range(8):
            picture(kind, seed).save(out / f"{kind}-{seed}.png".lower())
        views = [picture(kind, seed, CAMERA) for seed in range(10, 22)]
        write_clip(out / f"teach-{kind}.y4m".lower(), views)
        write_clip(out / f"ask-{kind}.y4m".lower(), [picture(kind, 30, CAMERA)])
    sharp = picture(0, 30, CAMERA)
    blurred, dark = sharp.filter(ImageFilter.GaussianBlur(8)), sharp.point(lambda level: level // 8)
    far = Image.new("RGB", CAMERA, "grey")
    far.paste(sharp.resize((100, 100)), (190, 190))
    for name, image in {"sharp": sharp, "blurred": blurred, "dark": dark, "far": far, "wall": _wall()}.items():
        image.save(out / f"{name}.png")
        write_clip(out / f"{name}.y4m", [image])

    upright = picture(1, 40, (320, 240))
    for orientation in range(1, 9):
        (out / f"turned-{orientation}.jpg").write_bytes(turned(upright, orientation, "JPEG", quality=95))
    picture(2, 41, (4000, 3000)).save(out / "large.jpg", quality=90)
    Image.new("RGB", (96, 72)).save(out / "black.png")
    Image.new("RGB", (96, 72), "white").save(out / "white.png")
    Image.new("RGBA", (96, 72), (200, 0, 0, 0)).save(out / "clear.png")
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (512, 2048, 3), np.uint8)).save(out / "noise.png")
    place = Image.Exif()
    place[0x8825], place[0x010F] = {1: "N", 2: (52.0, 12.0, 0.0)}, "SecretCameraMaker"
    (out / "tagged.jpg").write_bytes(encoded(picture(0, 42, (1200, 900)), "JPEG", exif=place))
    frames = [picture(1, seed, (320, 240)) for seed in (50, 51, 52, 53, 50, 50)]
    frames[2] = frames[2].filter(ImageFilter.GaussianBlur(6))
    write_video(out / "video.webm", [frame for frame in frames for _ in range(4)], form="webm", codec="libvpx")
    write_video(out / "night.webm", [Image.new("RGB", (320, 240))] * 12, form="webm", codec="libvpx")

    taught = {name: [out / f"{kind}-{seed}.png" for seed in range(4)] for kind, name in enumerate(NAMES)}
    asked = [*(out / f"{kind}-7.png" for kind in (0, 1, 2, "none")), out / "large.jpg", out / "turned-6.jpg"]
    (out / "answers.json").write_text(json.dumps(python_answers(out / "python.fsm", TINY, taught, asked)))
    write_later_bundle(TINY, out / "later")
    write_later_profile(out / "python.fsm", out / "later", out / "later.fsm")
    _kinds(out, asked[:4])
    _many(out)
    _references(out)


def _wall():
    """Cream paint, lit from one side, with a sensor's noise."""
    light = np.linspace(0.75, 1, CAMERA[0])[None, :, None]
    noise = np.random.default_rng(0).normal(0, 2, (*CAMERA, 3))
    return Image.fromarray((light * [215, 205, 185] + noise).astype(np.uint8))


def _kinds(out, asked):
    """Uneven objects and "none of these", with more photos than the whole-set cap and than the features' dimensions."""
    counts = {0: 8, 1: 3, 2: 8, None: 2}
    taught = {
        None if kind is None else NAMES[kind]: [picture(kind, seed) for seed in range(60, 60 + count)]
        for kind, count in counts.items()
    }
    for bundle in KINDS.iterdir():
        answers = python_answers(out / f"{bundle.name}.fsm", bundle, taught, asked)
        (out / f"{bundle.name}.json").write_text(json.dumps(answers))


def _many(out):
    """100 objects with 1 to 200 photos each, 2,000 in all, and no adapted state."""
    profile = Profile.open(out / "many.fsm")
    for kind, count in enumerate([200, 1, 53, *[18] * 97]):
        add_pictures(profile, f"thing {kind}", [picture(kind, seed, (48, 36)) for seed in range(count)])
    profile.save()


def _references(out):
    """What Python's resize, quality measures, head and coaching give for inputs that reach each of their branches."""
    rng, tensors, facts = np.random.default_rng(0), {}, {"looks": [], "heads": []}
    noise = rng.integers(0, 256, (97, 211, 3), np.uint8)
    tensors["noise"] = noise
    for size in ((32, 32), (224, 224), (211, 40), (1, 1)):
        tensors[f"resized {size[0]}x{size[1]}"] = np.asarray(Image.fromarray(noise).resize(size))
    for name in ("sharp", "blurred", "dark"):
        image = Image.open(out / f"{name}.png")
        tensors[name], look = np.asarray(image), quality.measure(image)
        facts["looks"].append([name, look.is_dark, look.is_blurred, look.sharpness])

    settings = read_manifest(TINY).head.settings
    for task, (counts, none) in enumerate([([1], 0), ([1, 1], 1), ([3, 1, 5], 2), ([30, 9, 20, 14], 0)]):
        labels = [*np.repeat(np.arange(len(counts)), counts).tolist(), *[focus.NONE] * none]
        # The last task has more photos than dimensions, a stray photo, and two objects that are the same.
        shown = [min(label, 2) for label in labels] + [0]
        shown[0] = 1 if task == 3 else 0
        kinds = rng.normal(size=(5, 24))
        local = kinds[shown][:, None, :12] + rng.normal(size=(len(shown), 9, 12)) * 0.3
        stacks = {
            "whole": kinds[shown] + rng.normal(size=(len(shown), 24)) * 0.1,
            "local": local / np.linalg.norm(local, axis=-1, keepdims=True),
            "saliency": rng.normal(size=(len(shown), 9)),
            "balance": np.full((len(shown), 1), 0.4),
        }
        *teach, ask = [{name: rows[[at]].astype("f") for name, rows in stacks.items()} for at in range(len(shown))]
        answer = focus.score(focus.fit(teach, labels, settings), ask, settings)
        for name, rows in stacks.items():
            tensors |= {f"{task} teach.{name}": rows[:-1].astype("f"), f"{task} ask.{name}": ask[name]}
        tensors[f"{task} teach.labels"] = np.array(labels, np.int32)
        for name, value in {"scores": answer.probabilities, "match": answer.match, "boxes": answer.boxes}.items():
            tensors[f"{task} answer.{name}"] = np.ascontiguousarray(value, np.float32)
        names, places = [str(row) for row in range(len(counts))], {at: str(at) for at in range(len(labels))}
        advice = coach.review_advice(names, labels, held_out_scores(focus.FocusHead(settings), teach, labels), places)
        facts["heads"].append(
            {
                "strays": [int(each.photos[0]) for each in advice if each.kind == "stray"],
                "confusable": [[int(name) for name in each.objects] for each in advice if each.kind == "confusable"],
            }
        )
    safetensors.numpy.save_file(tensors, out / "references.safetensors")
    (out / "references.json").write_text(json.dumps(facts))


def real(out, bundle):
    """Camera clips of three test objects and an empty room, and one task of ten objects with Python's answers."""
    for name in ("instre", "backgrounds", "phone_files"):
        with zipfile.ZipFile(ROOT.parent / "shared" / "data" / f"{name}.zip") as archive:
            archive.extractall(out)
    with (out / "instre" / "splits.csv").open() as table:
        names = [row["class"] for row in csv.DictReader(table) if row["split"] == "test"]
    photos = {name: sorted((out / "instre" / name).glob("*.jpg")) for name in names}
    for kind, name in enumerate([name for name in names if len(photos[name]) >= 11][:3]):
        # As many views as a recording keeps, so that a slow machine and a fast one teach from the same photos.
        write_clip(out / f"teach-{kind}.y4m", [Image.open(photo) for photo in photos[name][3:11] for _ in range(3)])
        write_clip(out / f"ask-{kind}.y4m", [Image.open(photo) for photo in photos[name][:3] for _ in range(6)])
    room = sorted((out / "backgrounds").glob("ph_lythwood_room_*"))
    write_clip(out / "ask-none.y4m", [Image.open(photo) for photo in room for _ in range(2)])

    (out / "heic-copies").mkdir()
    for path in (out / "phone_files").glob("*.[hH][eE][iI]?"):
        photo = load_photo(path)
        copies.shrink(photo, photo.size).save(out / "heic-copies" / f"{path.name}.png", compress_level=1)

    (out / "copies").mkdir()
    for path in (out / "phone_files").iterdir():
        # Browsers apply a PNG's stated gamma and Python does not, so Python is no reference for those.
        if path.suffix in (".jpg", ".png", ".webp", ".avif", ".mpo") and "gamma" not in Image.open(path).info:
            photo = load_photo(path)
            copies.shrink(photo, photo.size).save(out / "copies" / f"{path.name}.png", compress_level=1)

    rng = random.Random(0)
    rng.shuffle(names)
    taught = {name: photos[name][:5] for name in names[:10]}
    asked = [photo for name in taught for photo in photos[name][5:10]]
    asked += rng.sample([photo for name in names[10:] for photo in photos[name]], 20)
    task = {
        "taught": {name: [photo.relative_to(out).as_posix() for photo in own] for name, own in taught.items()},
        "answers": python_answers(out / "python.fsm", bundle, taught, asked),
    }
    (out / "task.json").write_text(json.dumps(task))


if __name__ == "__main__":
    {"generated": generated, "real": real}[sys.argv[1]](*map(Path, sys.argv[2:]))
