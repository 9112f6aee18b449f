"""Graphs that know things by their hue, so that teaching and naming run from photos to answers with no weights."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw
from scipy import ndimage

from fewshot_mobile.runtime.bundle.manifest import (
    FinderSpec,
    GraphSpec,
    HeadSpec,
    Manifest,
    ModelSpec,
    PhotoSpec,
    TensorSpec,
)
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.finding.graphs import CELLS, LOCATE, VERIFY
from fewshot_mobile.runtime.heads import focus
from fewshot_mobile.runtime.heads.maths import unit
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingPhoto, TeachingSet
from fewshot_mobile.runtime.naming.graphs import EVIDENCE, JUDGE

HUES = 12
GREY = HUES
SIDE = 48
SIZE = (200, 150)
SHORTLIST = 4
_KINDS = HUES + 1
_MIDDLES = np.s_[2::4, 2::4]
_SURE = 6.0
_SETTINGS = {"ask_focus": 20, "agreement": 1, "whole_ridge": 1, "local_ridge": 1, "temperature": 1, "veto": 3}


def _specs(**shapes):
    return tuple(TensorSpec(name, "float32", shape) for name, shape in shapes.items())


MANIFEST = Manifest(
    target="onnx",
    precision="float32",
    exporter="",
    model=ModelSpec("hues", "", ""),
    requires=("adapter:film", "head:focus"),
    photo=PhotoSpec(SIDE),
    graphs={
        "trunk": GraphSpec("", (), _specs(hues=(SIDE, SIDE))),
        "classifier": GraphSpec("", _specs(film=(1, 1)), _specs(whole=(1, _KINDS), local=(1, 144, _KINDS))),
        CELLS: GraphSpec("", (), _specs(portrait=(1, _KINDS))),
        LOCATE: GraphSpec("", _specs(views=(100, _KINDS), shares=(SHORTLIST, 100)), ()),
        JUDGE: GraphSpec("", (), ()),
    },
    head=HeadSpec("focus", dict.fromkeys(focus.SETTINGS, 0.0) | _SETTINGS),
    finder=FinderSpec({}),
    golden="",
    files={},
)


class Thing(NamedTuple):
    hue: int
    x: int = 70
    y: int = 45
    side: int = 60

    @property
    def corners(self):
        """As shares of a photo of the usual size."""
        return np.array([self.x, self.y, self.x + self.side, self.y + self.side]) / (2 * SIZE)


def photo(*things, size=SIZE):
    image = Image.new("RGB", size, (200, 200, 200))
    for hue, x, y, side in things:
        ImageDraw.Draw(image).rectangle(
            (x, y, x + side - 1, y + side - 1), ImageColor.getrgb(f"hsv({30 * hue},90%,90%)")
        )
    return image


def teaching_photo(label, *things):
    return TeachingPhoto(str(things), label, lambda: photo(*things))


def teaching_set(objects, shots=2, none=()):
    """Object n has the hue n. `none` are the hues of photos of "none of these"."""
    photos = [teaching_photo(hue, Thing(hue, x=40 + shot)) for hue in range(objects) for shot in range(shots)]
    photos += [teaching_photo(focus.NONE, Thing(hue, y=20 + number)) for number, hue in enumerate(none)]
    return TeachingSet(tuple(map(str, range(objects))), tuple(photos))


class Taught:
    def __init__(self, objects, shots=2, none=()):
        self.bundle = HueBundle()
        self.learner = Learner(self.bundle)
        self.adaptation = self.learner.adapt(self.learner.describe(teaching_set(objects, shots, none)))
        self.bundle.calls.clear()

    def name(self, image):
        return self.learner.name(self.adaptation, [image])

    def looks(self, image):
        return self.learner.namer.examine(self.adaptation, image)[1]


class HueBundle(Bundle):
    """A view or a portrait marks one hue. A picture's subject is its largest patch of colour."""

    def __init__(self):
        super().__init__(Path(), MANIFEST, manifest_hash="", threads=1)
        self.calls = Counter()

    def run(self, graph_name, tensors):
        self.calls[graph_name] += 1
        return {name: np.array(value, np.float32) for name, value in GRAPHS[graph_name](tensors).items()}


def _trunk(tensors):
    hue, saturation, value = np.moveaxis(np.asarray(Image.fromarray(tensors["photo"][0]).convert("HSV")), -1, 0)
    return {"hues": np.where((saturation > 150) & (value > 100), np.round(hue / 255 * HUES) % HUES, GREY)}


def _classifier(tensors):
    local = _marks(tensors["hues"][_MIDDLES].ravel())
    return {"whole": [local.mean(0)], "local": [local], "saliency": [-_SURE * local[:, GREY]], "balance": [[0.25]]}


def _cells(tensors):
    hues = tensors["hues"]
    view, box = _subject(hues)
    quarters = np.array([_subject(crop)[0] for crop in _quarters(hues)])
    portrait = unit(quarters.mean(0, keepdims=True))
    return {"hues": hues, "subject": [box], "subject_view": [view], "quarters": quarters, "portrait": portrait}


def _locate(tensors):
    hues = tensors["hues"]
    patches, boxes = _patches(hues)
    likeness = tensors["shares"] @ tensors["views"] @ _marks(hues[_MIDDLES].ravel()).T
    return {"heat": _SURE * (2 * likeness - 1), "boxes": [boxes[patches[_MIDDLES].ravel()]] * SHORTLIST}


def _verify(tensors):
    likeness = tensors["quarters"] @ (tensors["shares"] @ tensors["views"]).T
    boxes = [[_subject(crop)[1]] * SHORTLIST for crop in _quarters(tensors["hues"])]
    return {"odds": _SURE * (2 * likeness - 1), "boxes": boxes}


def _judge(tensors):
    """Padding gets wild outputs, which a host must pass over."""
    column = dict(zip(EVIDENCE, tensors["evidence"].T, strict=True))
    outputs = {"logits": -column["portrait"], "certainty": column["odds"]}
    return {name: np.where(column["present"], value, 99) for name, value in outputs.items()}


GRAPHS = {
    "trunk": _trunk,
    "set_encoder": lambda _: {"embedding": [[0]]},
    "film_generator": lambda _: {"film": [[0]]},
    "classifier": _classifier,
    CELLS: _cells,
    LOCATE: _locate,
    VERIFY: _verify,
    JUDGE: _judge,
}


def _marks(hues):
    return np.eye(_KINDS)[np.asarray(hues, int)]


def _quarters(hues):
    return [crop for half in np.vsplit(hues, 2) for crop in np.hsplit(half, 2)]


def _patches(hues):
    """Each pixel's patch, and each patch's box. Patch 0 is the background."""
    patches, _ = ndimage.label(hues != GREY)
    boxes = [(across.start, down.start, across.stop, down.stop) for down, across in ndimage.find_objects(patches)]
    return patches, np.array([(0, 0, *hues.shape), *boxes]) / len(hues)


def _subject(hues):
    patches, boxes = _patches(hues)
    largest = np.bincount(patches.ravel(), patches.ravel() > 0).argmax()
    return _marks(np.median(hues[patches == largest])), boxes[largest]
