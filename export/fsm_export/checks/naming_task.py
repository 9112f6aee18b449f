"""The golden task of naming by a closer look: a few photos, after the head's and the finder's teaching. No torch."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.finding.graphs import CELLS, LOCATE, VERIFY
from fewshot_mobile.runtime.heads.protocol import Array
from fewshot_mobile.runtime.heads.registry import head_of
from fewshot_mobile.runtime.learning.adaptation import Adaptation
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.naming import gallery
from fewshot_mobile.runtime.naming.graphs import JUDGE
from fewshot_mobile.runtime.naming.namer import Look, Namer
from fewshot_mobile.runtime.photos.images import Pixels
from fewshot_mobile.runtime.photos.levelling import levelled
from fsm_export.checks.finding_task import objects_in, state_in
from fsm_export.checks.guiding import Found, Guide, RunBy, Stage
from fsm_export.checks.parity import RunGraph, Tensors, features_in

_OF_THE_GALLERY = ("weights", "spread", "neighbour")  # Many a `basis` gives the same distances, so it is left out.
_THUMBNAIL_SIDE = 4


def name(run: RunGraph, manifest: Manifest, golden: Tensors) -> Found:
    """What each call of a graph gave, what the host made of PyTorch's outputs, and the answers."""
    objects = objects_in(golden)
    adaptation = golden_adaptation(run, manifest, golden)
    stages = {
        "classifier": Stage("name.glance", tuple(manifest.graphs["classifier"].output_shapes)),
        CELLS: Stage("name.cells", ("portrait",)),
        LOCATE: _scan(objects),
        VERIFY: Stage("name.look", ("odds", "boxes"), objects),
        JUDGE: Stage("name.judge", ("logits", "certainty"), objects),
    }
    guide = Guide(run, golden, stages)
    thumbnails = []

    def watched(graph: str, tensors: Tensors) -> Tensors:
        if graph == "trunk":
            thumbnails.append(_thumbnail(tensors["photo"][0]))
        return guide.run(graph, tensors)

    namer = Namer(manifest, watched)
    examined = [namer.examine(adaptation, Image.fromarray(photo)) for photo in golden["name.photos"]]
    answers = [namer.decide(*each) for each in examined]
    looks = [look for _, own in examined for look in own]
    return {
        **guide.finish(),
        "name.thumbnails": np.array(thumbnails, np.float32),
        **{f"name.gallery.{part}": adaptation.gallery[part] for part in _OF_THE_GALLERY},
        "name.places.counts": np.array([len(own) for _, own in examined], np.int32),
        "name.places.boxes": np.array([look.place for look in looks], np.float32),
        "name.places.shortlists": np.array([look.shortlist for look in looks], np.int32),
        "name.places.evidence": np.stack([look.evidence[:objects] for look in looks]),
        "name.answer.scores": np.array([answer.probabilities for answer in answers], np.float32),
        "name.answer.match": np.array([answer.match for answer in answers], np.float32),
        "name.answer.boxes": np.array([answer.boxes for answer in answers], np.float32),
        "name.answer.kept": np.array([answer.kept for answer in answers], np.float32),
    }


def golden_adaptation(run: RunGraph, manifest: Manifest, golden: Tensors) -> Adaptation:
    """From PyTorch's features and portraits."""
    head = head_of(manifest, run).fit(features_in(golden, manifest, "teach"), golden["teach.labels"].tolist())
    return _with_finder(Adaptation(golden["film"], head), golden)


def own_adaptation(run: RunGraph, manifest: Manifest, golden: Tensors, taught: Tensors) -> Adaptation:
    """From the teaching photos, by the bundle's own graphs. `taught` is as the finder's task gives it."""
    learner = Learner(RunBy(run, manifest))
    teaching_set = TeachingSet.of_pixels(golden["teach.photos"], golden["teach.labels"].tolist())
    return _with_finder(learner.fit(learner.describe(teaching_set)), taught)


def at_golden_places(run: RunGraph, manifest: Manifest, golden: Tensors, adaptation: Adaptation) -> Found:
    """The evidence and the judge's outputs, from the bundle's own features. Only the heat maps are PyTorch's."""
    guide = Guide(run, golden, {LOCATE: _scan(objects_in(golden))})
    namer = Namer(manifest, guide.run)
    places = np.split(golden["name.places.boxes"], golden["name.places.counts"].cumsum()[:-1])
    looks: list[Look] = []
    for photo, own in zip(golden["name.photos"], places, strict=True):
        image = levelled(Image.fromarray(photo))
        glance = namer.glance(adaptation, image)
        looks += [namer.look(adaptation, image, glance, place) for place in own]
    evidence = np.stack([_reordered(*each) for each in zip(looks, golden["name.places.shortlists"], strict=False)])
    return guide.finish() | {"name.places.evidence": evidence} | judged(run, manifest, evidence)


def judged(run: RunGraph, manifest: Manifest, evidence: Iterable[Array]) -> Found:
    """The judge's graph alone, on each look's rows."""
    spec = manifest.graphs[JUDGE]
    calls = []
    for rows in evidence:
        padded = np.zeros(spec.input_shapes["evidence"], np.float32)
        padded[: len(rows)] = rows
        calls.append({output: value[: len(rows)] for output, value in run(JUDGE, {"evidence": padded}).items()})
    return {f"name.judge.{output}": np.stack([call[output] for call in calls]) for output in spec.output_shapes}


def _with_finder(adaptation: Adaptation, taught: Tensors) -> Adaptation:
    finder = state_in(taught)
    return replace(adaptation, finder=finder, gallery=gallery.fit(finder, len(adaptation.head["counts"])))


def _thumbnail(picture: Pixels) -> Array:
    """The mean colours of a grid over it, from 0 to 1. They show whether a host levels, crops and turns rightly."""
    edges = np.arange(_THUMBNAIL_SIDE + 1) * len(picture) // _THUMBNAIL_SIDE
    spans = [slice(*each) for each in pairwise(edges)]
    return np.array([[picture[down, across].mean((0, 1)) / 255 for across in spans] for down in spans])


def _scan(objects: int) -> Stage:
    return Stage("name.scan", ("heat", "boxes"), objects)


def _reordered(look: Look, shortlist: NDArray[np.int32]) -> Array:
    """Its evidence, in the order of the golden shortlist. A tiny error can swap two objects that are equally near."""
    return look.evidence[look.shortlist.argsort()[shortlist]]
