"""Writes profiles/ and profiles.json: `python -m tests.conformance.make_profiles`.

It follows docs/specifications/formats.md and uses none of the runtimes, so that none of them judges itself.
"""

import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy
from PIL import Image

FOLDER = Path(__file__).parent
BUNDLE = "b" * 64
STATE = "state.safetensors"
# Not in the order of their UTF-8 bytes, which differs from that of their UTF-16 units too.
NAMES = ["\U0001f600", "\uff5e"]


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Draft:
    """A sound profile with two objects and a photo of "none of these", for a case to change."""

    def __init__(self):
        self.method = zipfile.ZIP_STORED
        self.entries = {}
        self.repeated = []
        photos = [self._photo(number) for number in range(4)]
        first = {"id": "a" * 32, "name": NAMES[0], "photos": photos[:2]}
        second = {"id": "c" * 32, "name": NAMES[1], "photos": photos[2:3]}
        self.index = {"kind": "fsm-profile", "format": 1, "objects": [first, second], "none": photos[3:]}
        self.photo = photos[0]
        self.learn()

    def _photo(self, number):
        file = io.BytesIO()
        Image.new("RGB", (3, 2), (number, 0, 0)).save(file, "PNG")
        photo_id = f"{number:032x}"
        path = f"photos/{photo_id}.png"
        self.entries[path] = file.getvalue()
        return {"id": photo_id, "file": path, "sha256": sha256(file.getvalue()), "width": 3, "height": 2}

    def learn(self, **more_tensors):
        owners = [*self.index["objects"], {"id": "none", "photos": self.index.get("none", [])}]
        lines = sorted(f"{owner['id']} {photo['sha256']}\n" for owner in owners for photo in owner["photos"])
        self.entries[STATE] = safetensors.numpy.save({"head.counts": np.float32([1, 2]), **more_tensors})
        self.index["state"] = {
            "file": STATE,
            "sha256": sha256(self.entries[STATE]),
            "bundle": BUNDLE,
            "photos": sha256("".join(lines).encode()),
            "objects": [record["id"] for record in reversed(self.index["objects"])],
        }

    def order(self):
        objects = sorted(self.index["objects"], key=lambda record: record["name"].encode())
        groups = [(record["name"], record["photos"]) for record in objects] + [(None, self.index.get("none", []))]
        return [[name, digest] for name, photos in groups for digest in sorted(photo["sha256"] for photo in photos)]

    def write(self, path):
        entries = [("index.json", json.dumps(self.index)), *self.entries.items(), *self.repeated]
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in entries:
                archive.writestr(zipfile.ZipInfo(name), data, self.method)


def later_version(draft):
    draft.index["finder"] = {"sizes": [1, 2.5, None]}
    draft.entries["later/a note.txt"] = b"kept"
    draft.learn(**{"finder.filters": np.float16([[1, 2]]), "finder.rows": np.int64([0])})


def deflated(draft):
    draft.method = zipfile.ZIP_DEFLATED
    draft.entries["photos/"] = b""
    draft.entries["later/a note.txt"] = b"kept " * 100


def no_list_of_none(draft):
    del draft.entries[draft.index.pop("none")[0]["file"]]
    draft.learn()


def photo_named_as_state(draft):
    draft.index["state"] = None
    draft.entries[STATE] = draft.entries.pop(draft.photo["file"])
    draft.photo["file"] = STATE


def deflated_past_the_limit(draft):
    draft.method = zipfile.ZIP_DEFLATED
    draft.entries[draft.photo["file"]] += bytes(16 << 20)
    draft.photo["sha256"] = sha256(draft.entries[draft.photo["file"]])


def entry_that_inflates(draft):
    draft.method = zipfile.ZIP_DEFLATED
    draft.entries["later/padding.bin"] = bytes(1 << 20)


def state_that_inflates(draft):
    draft.method = zipfile.ZIP_DEFLATED
    draft.learn(**{"later.padding": np.zeros(1 << 18, np.float32)})


def photo_past_the_limit(draft):
    file = io.BytesIO()
    Image.new("RGB", (2049, 1)).save(file, "PNG")
    draft.entries[draft.photo["file"]] = file.getvalue()
    draft.photo.update(sha256=sha256(file.getvalue()), width=2049, height=1)


def not_a_picture(draft):
    draft.entries[draft.photo["file"]] = b"text"
    draft.photo["sha256"] = sha256(b"text")


CASES = {
    "restored": {
        "sound": lambda draft: None,
        "deflated": deflated,
        "later-version": later_version,
        "no-list-of-none": no_list_of_none,
        "photo-with-its-objects-id": lambda draft: draft.photo.update(id="a" * 32),
        "name-invisible": lambda draft: draft.index["objects"][1].update(name="\u200b"),
        "entry-that-inflates": entry_that_inflates,
    },
    "relearned": {
        "no-state": lambda draft: draft.index.pop("state"),
        "state-missing": lambda draft: draft.entries.pop(STATE),
        "state-altered": lambda draft: draft.entries.update({STATE: draft.entries[STATE][:-1] + b"\0"}),
        "state-of-another-bundle": lambda draft: draft.index["state"].update(bundle="0" * 64),
        "state-of-other-photos": lambda draft: draft.index["state"].update(photos="0" * 64),
        "state-of-other-objects": lambda draft: draft.index["state"]["objects"].pop(),
        "state-record-malformed": lambda draft: draft.index["state"].update(objects=7),
        "state-that-inflates": state_that_inflates,
    },
    "tooLarge": {
        "photo-deflated-past-the-limit": deflated_past_the_limit,
        "photo-past-the-limit": photo_past_the_limit,
        "name-past-the-limit": lambda draft: draft.index["objects"][1].update(name="x" * 201),
    },
    "refused": {
        "newer-format": lambda draft: draft.index.update(format=2),
        "name-twice": lambda draft: draft.index["objects"][1].update(name=f" {NAMES[0]}"),
        "name-empty": lambda draft: draft.index["objects"][1].update(name=" "),
        "name-with-a-control": lambda draft: draft.index["objects"][1].update(name="\x1b[2J"),
        "object-id-twice": lambda draft: draft.index["objects"][1].update(id="a" * 32),
        "photo-id-twice": lambda draft: draft.index["none"][0].update(id=draft.photo["id"]),
        "id-not-hex": lambda draft: draft.photo.update(id="g" * 32),
        "photo-missing": lambda draft: draft.entries.pop(draft.photo["file"]),
        "photo-altered": lambda draft: draft.photo.update(sha256="0" * 64),
        "photo-not-a-picture": not_a_picture,
        "photo-of-another-size": lambda draft: draft.photo.update(width=4),
        "photo-named-as-state": photo_named_as_state,
        "entry-outside": lambda draft: draft.entries.update({"../note": b""}),
        "entry-with-a-control": lambda draft: draft.entries.update({"later/\x1b[2J": b""}),
        "entry-twice": lambda draft: draft.repeated.append((STATE, draft.entries[STATE])),
        "bzip2": lambda draft: setattr(draft, "method", zipfile.ZIP_BZIP2),
    },
}


def main():
    (FOLDER / "profiles").mkdir(exist_ok=True)
    lines = []
    for outcome, changes in CASES.items():
        for name, change in changes.items():
            draft = Draft()
            change(draft)
            draft.write(FOLDER / "profiles" / f"{name}.fsm")
            order = [] if outcome in ("refused", "tooLarge") else draft.order()
            lines.append("    " + json.dumps({"file": f"{name}.fsm", "outcome": outcome, "order": order}))
    cases = ",\n".join(lines)
    (FOLDER / "profiles.json").write_text(f'{{\n  "bundle": "{BUNDLE}",\n  "cases": [\n{cases}\n  ]\n}}\n')


if __name__ == "__main__":
    main()
