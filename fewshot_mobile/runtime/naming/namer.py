"""The host's loop for naming, as docs/specifications/naming.md gives it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.finding import cutting
from fewshot_mobile.runtime.finding.blocks import blocks_of
from fewshot_mobile.runtime.finding.boxes import Boxes, placed
from fewshot_mobile.runtime.finding.candidates import HeatMap
from fewshot_mobile.runtime.finding.finder import CLOSER_BOX_SHARE, locate
from fewshot_mobile.runtime.finding.graphs import CELLS, LOCATE, VERIFY
from fewshot_mobile.runtime.finding.views import MARGIN
from fewshot_mobile.runtime.heads.maths import softmax
from fewshot_mobile.runtime.heads.protocol import Array, RunGraph, Scores
from fewshot_mobile.runtime.heads.registry import head_of
from fewshot_mobile.runtime.learning.adaptation import Adaptation
from fewshot_mobile.runtime.naming import gallery
from fewshot_mobile.runtime.naming.graphs import EVIDENCE, JUDGE
from fewshot_mobile.runtime.naming.head_evidence import HeadEvidence, compare
from fewshot_mobile.runtime.naming.places import most_prominent, places_in
from fewshot_mobile.runtime.photos.images import prepare
from fewshot_mobile.runtime.photos.levelling import levelled

PASSED_OVER = -10.0
"""The certainty of an object that is not on a look's shortlist. Its logit is the shortlist's least, and this more."""
MOST_ODDS = 12.0
"""Odds are held within this. Beyond it, rounding would decide which of two looks has the better match."""
ALSO_SEEN = 0.1
"""A thing that is surely in view too scores at least this share of the best score, so that it ranks above the rest."""


@dataclass(frozen=True)
class Glance:
    """What one pass over the whole photo says. Boxes are shares of the photo."""

    head: HeadEvidence
    balance: float
    heat_map: HeatMap


@dataclass(frozen=True)
class Look:
    """What is known of one place, for the objects that are likeliest to be there."""

    place: Boxes
    shortlist: NDArray[np.intp]
    evidence: Array  # [the judge's rows, EVIDENCE], padded with zeros
    boxes: Boxes  # [shortlist, 4]
    kept: Array  # [objects]: what photos of "none of these" leave of each match


@dataclass(frozen=True)
class _Verdict:
    logits: Array  # [objects]
    match: Array  # [objects]
    look: Look

    @property
    def best(self) -> int:
        return int(self.logits.argmax())

    @property
    def box(self) -> Boxes:
        box: Boxes = self.look.boxes[self.look.shortlist.tolist().index(self.best)]
        return box


class Namer:
    """It keeps nothing of a photo or of a task, so any thread may call it."""

    def __init__(self, manifest: Manifest, run: RunGraph) -> None:
        self._run = run
        self._side = manifest.photo.size
        self._head = head_of(manifest, run)
        self._shapes = manifest.graphs[LOCATE].input_shapes

    def name(self, adaptation: Adaptation, image: Image.Image) -> Scores:
        return self.decide(*self.examine(adaptation, image))

    def examine(self, adaptation: Adaptation, image: Image.Image) -> tuple[Glance, list[Look]]:
        """All that is done before the judge is asked."""
        image = levelled(image)
        glance = self.glance(adaptation, image)
        places = places_in(glance.heat_map, glance.head.local[: len(glance.heat_map.heat)])
        return glance, [self.look(adaptation, image, glance, place) for place in places]

    def decide(self, glance: Glance, looks: Sequence[Look]) -> Scores:
        """The scores are of the most prominent thing. Each object's match and box are from its own best place."""
        verdicts = [self._judged(look) for look in looks]
        chosen = verdicts[most_prominent([each.box for each in verdicts], [each.match[each.best] for each in verdicts])]

        heat_map = glance.heat_map
        boxes = heat_map.boxes[range(len(heat_map.heat)), heat_map.heat.argmax(1)]
        match = np.zeros(len(boxes), np.float32)
        for verdict in verdicts:
            shortlist = verdict.look.shortlist
            is_better = verdict.match[shortlist] > match[shortlist]
            boxes[shortlist[is_better]] = verdict.look.boxes[is_better]
            match = np.maximum(match, verdict.match)
        boxes[chosen.best] = chosen.box
        boxes[:, 2:] -= boxes[:, :2]
        return Scores(_scores(chosen, verdicts), match, boxes, chosen.look.kept)

    def glance(self, adaptation: Adaptation, image: Image.Image) -> Glance:
        """`image` is levelled already, here and in `look`."""
        assert adaptation.film is not None
        trunk = self._run("trunk", {"photo": prepare(image, self._side)[None]})
        features = self._run("classifier", {**trunk, "film": adaptation.film})
        blocks = blocks_of(adaptation.finder, range(len(adaptation.head["counts"])), self._shapes)
        found = locate(self._run, self._run(CELLS, trunk), blocks)
        return Glance(
            head=compare(self._head, adaptation.head, features),
            balance=float(features["balance"][0, 0]),
            heat_map=HeatMap(found.heat, found.boxes.clip(0, 1)),
        )

    def look(self, adaptation: Adaptation, image: Image.Image, glance: Glance, place: Boxes) -> Look:
        size = np.array(2 * image.size, np.float32)
        square = cutting.square_round(place * size, MARGIN)
        turns = cutting.four_turns(cutting.crop(image, square, self._side // 2))
        cells = self._run(CELLS, self._run("trunk", {"photo": turns[None]}))
        portrait, nearest = gallery.compare(adaptation.gallery, adaptation.finder, cells["portrait"])

        head = glance.head
        objects = len(glance.heat_map.heat)
        rows = self._shapes["shares"][0]
        shortlist = np.argsort(head.local[:objects] + portrait[:objects], kind="stable")[:rows]
        blocks = blocks_of(adaptation.finder, shortlist.tolist(), self._shapes)
        verified = [(self._run(VERIFY, {**cells, **each.tensors}), each.objects) for each in blocks]
        odds = np.concatenate([outputs["odds"][:, :used].mean(0) for outputs, used in verified])
        upright = np.concatenate([outputs["boxes"][0, :used] for outputs, used in verified])
        boxes = CLOSER_BOX_SHARE * placed(upright, square) / size + (1 - CLOSER_BOX_SHARE) * place

        columns = {
            "present": 1,
            "whole": head.whole[shortlist],
            "local": head.local[shortlist],
            "peak": head.peak[shortlist],
            "portrait": portrait[shortlist],
            "nearest": nearest[shortlist],
            "odds": odds,
            "heat": glance.heat_map.heat_at(place)[shortlist],
            "best_heat": glance.heat_map.heat.max(1)[shortlist],
            "photos": adaptation.head["counts"][shortlist],
            "spread": adaptation.head["spread"][shortlist],
            "portrait_spread": adaptation.gallery["spread"][shortlist],
            "neighbour": adaptation.gallery["neighbour"][shortlist],
            "objects": objects,
            "balance": glance.balance,
            "area": (place[2:] - place[:2]).prod(),
        }
        evidence = np.zeros((rows, len(EVIDENCE)), np.float32)
        for column, name in enumerate(EVIDENCE):
            evidence[: len(shortlist), column] = columns[name]
        return Look(place, shortlist, evidence, boxes.clip(0, 1), self._kept(head.local, portrait, objects))

    def _kept(self, local: Array, portrait: Array, objects: int) -> Array:
        """Only the first photos of "none of these" have portraits. The others are compared by `local` alone."""
        if len(local) == objects:
            return np.ones(objects, np.float32)
        margins = local[objects:, None] - local[:objects]
        first = margins[: len(portrait) - objects]
        first[:] = (first + portrait[objects:, None] - portrait[:objects]) / 2
        return _chance(self._head.settings["veto"] * margins.min(0))

    def _judged(self, look: Look) -> _Verdict:
        outputs = self._run(JUDGE, {"evidence": look.evidence})
        used = len(look.shortlist)
        logits = np.full_like(look.kept, outputs["logits"][:used].min() + PASSED_OVER)
        logits[look.shortlist] = outputs["logits"][:used]
        certainty = np.full_like(look.kept, PASSED_OVER)
        certainty[look.shortlist] = outputs["certainty"][:used]
        return _Verdict(logits, _chance(certainty) * look.kept, look)


def _scores(chosen: _Verdict, verdicts: Sequence[_Verdict]) -> Array:
    scores = softmax(chosen.logits)
    for each in verdicts:
        scores[each.best] = max(scores[each.best], ALSO_SEEN * each.match[each.best] * scores[chosen.best])
    shares: Array = scores / scores.sum()
    return shares


def _chance(odds: Array) -> Array:
    chance: Array = 1 / (1 + np.exp(-odds.clip(-MOST_ODDS, MOST_ODDS)))
    return chance
