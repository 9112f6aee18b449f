"""Which photos it would help most to label, judged by the doubt in their answers (thesis, 4.7)."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from fewshot_mobile.runtime.coaching.quality import Look
from fewshot_mobile.runtime.heads.maths import TINY
from fewshot_mobile.runtime.heads.protocol import Array
from fewshot_mobile.runtime.results import Prediction

Acquisition = Literal["entropy", "variation-ratio"]
Doubt = Literal["missed", Acquisition]

TAUGHT_POWER = 0.25
"""With a photo or two of each thing, a match to this power is near the chance that a photo shows one of them."""


def entropy(probabilities: Array) -> Array:
    nats: Array = -(probabilities * np.log(np.maximum(probabilities, TINY))).sum(-1)
    return nats


def variation_ratio(probabilities: Array) -> Array:
    ratio: Array = 1 - probabilities.max(-1)
    return ratio


ACQUISITIONS: dict[Acquisition, Callable[[Array], Array]] = {"entropy": entropy, "variation-ratio": variation_ratio}


def doubt(prediction: Prediction, by: Doubt) -> float:
    """A photo that plainly shows nothing taught has little, and so has one that is plainly named."""
    match = prediction.objects[prediction.best].match
    if by == "missed":
        return float(match**TAUGHT_POWER * (1 - match))
    return float(ACQUISITIONS[by](np.array([*(match * score for score in prediction.scores.values()), 1 - match])))


class Candidate(NamedTuple):
    file: str
    prediction: Prediction
    look: Look


def most_helpful(candidates: Iterable[Candidate], count: int, by: Doubt) -> list[Candidate]:
    """The most doubtful first. The objects take turns, or the one that is worst known would fill the list."""
    ranked = sorted(candidates, key=lambda each: (-doubt(each.prediction, by), each.file))
    turns = defaultdict[str, Iterator[int]](itertools.count)
    in_turn = sorted((next(turns[each.prediction.best]), rank) for rank, each in enumerate(ranked))
    listed: list[int] = []
    for _, rank in in_turn:
        if len(listed) == count:
            break
        # A second copy of a view would teach nothing more.
        if not ranked[rank].look.repeated_in([ranked[other].look.thumbnail for other in listed]).any():
            listed.append(rank)
    return [ranked[rank] for rank in sorted(listed)]
