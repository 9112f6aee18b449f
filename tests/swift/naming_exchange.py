"""Teaches and names with a small model that has a judge, for the Swift package's NamingExchangeTests to repeat."""

import shutil
from unittest import mock

import numpy as np
from safetensors.numpy import load_file

from fewshot_mobile import Recognizer
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.naming.namer import Namer
from fewshot_mobile.runtime.profile.editing import Profile
from fsm_export.parts.pictures import dimmed
from tests.export.commands import reseal
from tests.runtime.pictures import picture
from tests.swift.recording import Recorder, plain_png, save

HEADS = ("graph", "focus")
# More objects than the judge has rows.
PHOTOS = {f"thing {kind:02}": count for kind, count in enumerate([3, 2] + [1] * 10)}
_COPY = (48, 36)
_ASKED = (200, 150)


def asked_photos():
    """A thing, one by lamplight, two together, and what is taught as "none of these"."""
    halves = [np.asarray(picture(kind, 50, (_ASKED[0] // 2, _ASKED[1]))) for kind in (1, 4)]
    one, dim, nothing = (np.asarray(picture(*each, _ASKED)) for each in [(0, 50), (11, 50), (None, 0)])
    return [one, dimmed(dim), np.hstack(halves), nothing]


def write_naming_exchange(folder):
    _write_bundles(folder)
    graphs = Recorder(Bundle.open(folder / "naming.graph"))
    for head in HEADS:
        bundle_folder = folder / f"naming.{head}"
        with mock.patch.object(Bundle, "run", staticmethod(graphs.run_as_swift)):
            answers = _answers(_untaught_profile(folder / f"naming.{head}.python.fsm"), bundle_folder)
        save(answers, folder / f"naming.{head}.safetensors")
        graphs.record_finder(Bundle.open(bundle_folder).manifest)
    graphs.record_golden()
    save(graphs.calls, folder / "naming.calls.safetensors")


def _write_bundles(folder):
    """One for each head, and one whose golden answers are not those of the loop."""
    from fsm_export.bundle import export_bundle
    from tests.export.families import untrained_namer

    stored = untrained_namer("resnet")
    export_bundle(stored, "onnx", "float16", folder / "naming.graph")
    focus = shutil.copytree(folder / "naming.graph", folder / "naming.focus")
    head = {"kind": "focus", "settings": stored.model.head.settings()}
    reseal(focus, lambda manifest: manifest.update(requires=["adapter:film", "head:focus"], head=head))

    astray = shutil.copytree(focus, folder / "naming.astray")
    golden = load_file(astray / "golden.safetensors")
    golden["name.answer.kept"][-1, -1] += 0.004
    save(golden, astray / "golden.safetensors")
    reseal(astray)


def _untaught_profile(path):
    """Its copies are ones that Swift can decode."""
    profile = Profile.open(path)
    lessons = [(name, kind, count) for kind, (name, count) in enumerate(PHOTOS.items())]
    for name, kind, count in [*lessons, (None, None, 2)]:
        profile.add(name, [profile.hold(plain_png(picture(kind, seed, _COPY)), _COPY) for seed in range(count)])
    profile.save()
    return path


def _answers(profile, bundle_folder):
    """The namer's own, since a prediction's boxes are rounded to pixels."""
    answers = []

    def decide(*arguments, original=Namer.decide):
        answers.append(original(*arguments))
        return answers[-1]

    recognizer = Recognizer.open(profile, bundle_folder, threads=1)
    recognizer.save()
    with mock.patch.object(Namer, "decide", decide):
        for photo in asked_photos():
            recognizer.predict(photo)
    return {
        "ask": np.stack(asked_photos()),
        "answer.scores": np.float32([answer.probabilities for answer in answers]),
        "answer.match": np.float32([answer.match for answer in answers]),
        "answer.boxes": np.float32([answer.boxes for answer in answers]),
    }
