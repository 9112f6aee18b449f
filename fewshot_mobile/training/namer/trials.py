"""Runs the runtime's own naming on an episode, and keeps the evidence that the judge would be given."""

import hashlib
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, partial

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from fewshot_mobile.data.episodes import Episode
from fewshot_mobile.data.imageset import Photo
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.models.remembering import Memory, RememberingBundle
from fewshot_mobile.runtime.finding.boxes import middle
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingPhoto, TeachingSet
from fewshot_mobile.runtime.naming.namer import Look
from fewshot_mobile.runtime.photos.copies import SHORT_SIDE
from fewshot_mobile.support.disk_cache import DiskCache
from fewshot_mobile.training.namer.questions import Question, questions_of

REVISION = 2
"""Raise it whenever an episode would give other evidence, since trials are cached."""
FEWEST_CLASSES = 6
TAUGHT_SHARE = 0.75
NOT_TAUGHT = -1
PASSED_OVER = -2
_CALLS_KEPT = 4000


@dataclass(frozen=True)
class Cases:
    """Closer looks, and the truth about each."""

    evidence: Tensor  # [looks, rows, EVIDENCE]
    truth: Tensor  # [looks]: the right row, `NOT_TAUGHT`, or `PASSED_OVER` if the right object has no row
    kind: Tensor  # [looks]: of the question
    question: Tensor  # [looks]: the looks at one photo, under one profile, share it

    @staticmethod
    def joined(parts: Sequence["Cases"]) -> "Cases":
        starts = np.cumsum([0, *(int(part.question.max()) + 1 for part in parts)])
        columns = {field.name: torch.cat([getattr(part, field.name) for part in parts]) for field in fields(Cases)}
        numbered = [part.question + start for part, start in zip(parts, starts, strict=False)]
        return Cases(**columns | {"question": torch.cat(numbered)})


def evidence_key(model: NamerModel) -> str:
    """Stands for all the weights that the judge's evidence depends on."""
    others = ("judge.", "finder.rule")
    witnesses = {name: value for name, value in model.trained_state().items() if not name.startswith(others)}
    return hashlib.sha256(model.pretrained.sha256().encode() + save(witnesses)).hexdigest()


class Trials:
    """An episode's cases are the same whenever they are asked for."""

    def __init__(
        self,
        model: NamerModel,
        backdrops: Sequence[Photo],
        rooms: Sequence[Photo],
        disk: DiskCache,
        in_bfloat16: bool = False,
    ) -> None:
        self._bundle = RememberingBundle(model, in_bfloat16, Memory(_CALLS_KEPT))
        self._backdrops = backdrops
        self._rooms = rooms
        self._disk = disk
        places = [photo.key() for photo in (*backdrops, *rooms)]
        self._salt = f"{REVISION} {evidence_key(model)} {in_bfloat16} {places}"

    def __call__(self, episode: Episode, seed: str) -> Cases:
        photos = [photo.key() for photo in (*episode.context, *episode.targets)]
        name = hashlib.sha256(f"{self._salt} {seed} {photos}".encode(errors="replace")).hexdigest()
        try:
            return Cases(**load(self._disk.read(name)))
        except (OSError, SafetensorError):
            cases = Cases.joined(list(self._run(episode, random.Random(seed))))
            self._disk.write(name, save(vars(cases)))
            return cases

    def _run(self, episode: Episode, rng: random.Random) -> Iterator[Cases]:
        """The same questions are put to a profile, and to smaller ones that are cut from it."""
        classes = max(episode.context_labels) + 1
        taught = max(int(TAUGHT_SHARE * _log_uniform(min(FEWEST_CLASSES, classes), classes, rng)), 1)
        questions = questions_of(episode, taught, self._backdrops, self._rooms, rng)
        photos: dict[int, list[TeachingPhoto]] = {}
        for photo, label in zip(episode.context, episode.context_labels, strict=True):
            read = cache(partial(photo.open, SHORT_SIDE))
            photos.setdefault(label, []).append(TeachingPhoto(photo.key(), label, read))

        learner = Learner(self._bundle)
        smaller = [round(taught * rng.uniform(0.5, 0.9)), int(_log_uniform(1, max(taught / 2, 1), rng))]
        for objects in sorted({taught, *smaller} - {0}, reverse=True):
            labels = rng.sample(range(taught), objects)
            own = tuple(replace(photo, label=place) for place, label in enumerate(labels) for photo in photos[label])
            adaptation = learner.adapt(learner.describe(TeachingSet(tuple(map(str, labels)), own)))
            for question in questions:
                assert learner.namer is not None
                _, looks = learner.namer.examine(adaptation, question.image)
                yield Cases(
                    evidence=torch.from_numpy(np.stack([look.evidence for look in looks])),
                    truth=torch.tensor([_truth(question, look, labels) for look in looks]),
                    kind=torch.full([len(looks)], int(question.kind)),
                    question=torch.zeros(len(looks), dtype=torch.long),
                )


def _truth(question: Question, look: Look, labels: list[int]) -> int:
    """`labels` are the episode's, for each object of the profile."""
    shown = question.labels[int(middle(look.place)[0] > 0.5)]
    if shown not in labels:
        return NOT_TAUGHT
    shortlist = [labels[row] for row in look.shortlist]
    return shortlist.index(shown) if shown in shortlist else PASSED_OVER


def _log_uniform(low: float, high: float, rng: random.Random) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
