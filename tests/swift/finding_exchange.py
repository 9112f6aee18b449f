"""Teaches, finds and follows with the shipped default, for the Swift package's FindingExchangeTests to repeat."""

import json
from dataclasses import asdict
from unittest import mock

import numpy as np
from PIL import Image

from fewshot_mobile import Recognizer
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.profile.editing import Profile
from tests.finding.toys import desk, write_things
from tests.swift.recording import Recorder, plain_png, save

# Each number of photos has its own angles.
PHOTOS = {"hat": 1, "keys": 3, "mug": 2}
# The scan's size is exactly 4/3 of this, so that float32 holds the tiles' edges exactly.
FRAME = (480, 324)
# The top left corner of each frame on the desk. None is a frame of a bare wall.
WALK = [(0, 0), (25, 10), (70, 30), None, (110, 70), (150, 120), (160, 150)]


def frames():
    walls = Image.new("RGB", FRAME, (150, 150, 150))
    return [desk().crop((*at, at[0] + FRAME[0], at[1] + FRAME[1])) if at else walls for at in WALK]


def write_finding_exchange(folder, bundle_folder):
    graphs = Recorder(Bundle.open(bundle_folder))
    profile = _untaught_profile(folder)
    dim = _dimmed(frames()[0])
    with mock.patch.object(Bundle, "run", staticmethod(graphs.run_as_swift)):
        recognizer = Recognizer.open(profile, bundle_folder, threads=1)
        recognizer.save()
        follower = recognizer.follow(strictness=0)
        answers = {
            "bundle": str(bundle_folder),
            "match": {name: sighting.match for name, sighting in recognizer.predict(dim).objects.items()},
            "found": [asdict(each) for each in recognizer.find(dim, ["mug", "keys"], strictness=0)],
            "followed": [[asdict(each) for each in follower.see(frame)] for frame in frames()],
        }
    graphs.record_golden()
    graphs.record_finder(graphs.bundle.manifest)

    (folder / "finding.json").write_text(json.dumps(answers), encoding="utf-8")
    save({"dim": np.asarray(dim), "frames": np.stack(frames())}, folder / "finding.safetensors")
    save(graphs.calls, folder / "finding.calls.safetensors")


def _untaught_profile(folder):
    """Its copies are ones that Swift can decode. One is dim, and one is of "none of these"."""
    things = write_things(folder / "things")
    photos = {
        name: [Image.open(path) for path in sorted((things / name).iterdir())[:count]] for name, count in PHOTOS.items()
    }
    photos["keys"][0] = _dimmed(photos["keys"][0])
    profile = Profile.open(folder / "finding.python.fsm")
    for name, own in [*photos.items(), (None, [desk([]).resize((97, 61))])]:
        profile.add(name, [profile.hold(plain_png(photo), photo.size) for photo in own])
    profile.save()
    return profile.path


def _dimmed(image):
    return Image.fromarray((np.asarray(image) * [0.45, 0.38, 0.25]).astype(np.uint8))
