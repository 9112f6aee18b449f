"""Writes scenes and Python's answers for the library's tests of finding: `finding_material.py FOLDER BUNDLE`."""

import hashlib
import json
import sys
import zipfile
from dataclasses import asdict
from pathlib import Path

import safetensors.numpy
from PIL import Image

from fewshot_mobile import Recognizer
from tests.finding import toys
from tests.runtime.pictures import picture, turned

LAMPLIGHT = (0.4, 0.28, 0.16)


def _by_lamplight(image):
    return image.point([round(gain * level) for gain in LAMPLIGHT for level in range(256)])


def _without_finder(profile, out):
    """As a library that could not find left it: the state is this bundle's, but has only what naming needs."""
    with zipfile.ZipFile(profile) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(entries["index.json"])
    state = index["state"]
    tensors = safetensors.numpy.load(entries[state["file"]])
    entries[state["file"]] = safetensors.numpy.save({key: tensors[key] for key in tensors if "finder." not in key})
    state["sha256"] = hashlib.sha256(entries[state["file"]]).hexdigest()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in (entries | {"index.json": json.dumps(index)}).items():
            archive.writestr(name, data)


def main(out, bundle):
    things = toys.write_things(out / "things")
    _by_lamplight(Image.open(things / "mug" / "30.png")).save(things / "mug" / "30.png")
    for name in ("30.png", "60.png"):
        (things / "hat" / name).unlink()
    recognizer = Recognizer.open(out / "python.fsm", bundle)
    recognizer.teach_folder(things)
    recognizer.teach_none([picture(None, 0)])
    recognizer.save()
    _without_finder(out / "python.fsm", out / "no-finder.fsm")

    desk = toys.desk()
    desk.save(out / "desk.png")
    _by_lamplight(desk).save(out / "dim.png")
    toys.desk([]).save(out / "empty.png")
    (out / "large.jpg").write_bytes(turned(desk.resize((3200, 2400)), 6, "JPEG", quality=95))
    follower = recognizer.follow(strictness=0)
    pan = [desk.crop((left, 0, left + 400, 300)) for left in range(0, 241, 40)]
    answers = {
        "found": {name: recognizer.find(out / name, strictness=0) for name in ("desk.png", "dim.png", "large.jpg")},
        "followed": [follower.see(frame) for frame in pan],
        "dimMug": recognizer.predict(things / "mug" / "30.png"),
        "placed": [[*each, toys.SIDE] for each in toys.PLACED],
    }
    (out / "answers.json").write_text(json.dumps(answers, default=asdict))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
