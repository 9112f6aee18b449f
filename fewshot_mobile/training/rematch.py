"""Puts a run's result and its start to the same tasks: to hold its false alarms down, and to see what it gained."""

import math
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, zip_longest

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray

from fewshot_mobile.data.answers import Answers, Pair, answer, answer_both
from fewshot_mobile.data.episodes import Episode, EpisodeShape, Sampler
from fewshot_mobile.data.held_out import SHOTS, STRANGERS, WAYS, shape_to_compare, ways_leaving_strangers
from fewshot_mobile.data.imageset import ImageSet
from fewshot_mobile.data.toys import toy_set
from fewshot_mobile.models.base import Model
from fewshot_mobile.models.classifier import AnyClassifier, Classifier
from fewshot_mobile.models.remembering import Memory, users_learner
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS, Report
from fewshot_mobile.training.recipe import Training
from fewshot_mobile.training.sources import TrainingData

FEWEST_TASKS = 2
USUAL_TASKS = 4
MOST_TASKS = 20
EPISODES_A_TASK = 40
"""A task runs all of the runtime twice, and costs about as much as ten episodes."""
SHARE_OF_MINUTES = 0.3
PROFILE_SIZES = (3, 1, 8, 5)
"""The numbers of taught objects under which strangers are tried, in turn."""
NEAR_THE_BAR = 0.25
"""The share of strangers that come nearest to being named. There are enough of them to measure, even if none is."""
TOY_CLASSES = 12
TOY_PHOTOS = 5
_LEAST_CHANCE = 1e-6
_JUST_BELOW = 1e-3  # in log odds


@dataclass(frozen=True)
class Comparison:
    """The result's answers and its start's, on classes of one set that gave no gradient."""

    images: ImageSet
    pairs: Sequence[Pair]


@dataclass(frozen=True)
class _Task:
    images: ImageSet
    episode: Episode

    @property
    def photos(self) -> int:
        return len(self.episode.context) + len(self.episode.targets) + len(self.episode.strangers)


class Rematch:
    """Its size follows the run's budget. With `minutes`, it stops early once its share of them is spent."""

    def __init__(self, start: AnyClassifier, data: TrainingData, settings: Training, guards: bool) -> None:
        self._start = start
        self._memory = Memory()
        self._start_learner = users_learner(start, self._memory)
        self._seconds = 60 * SHARE_OF_MINUTES * settings.minutes if settings.minutes else math.inf
        self._of_strangers = _tasks_of_strangers(data, settings) if guards else []
        self._to_compare = _tasks_to_compare(start, data, settings)
        self._photos = sum(task.photos for task in (*self._of_strangers, *self._to_compare))
        self._photos_done = 0

    def expected_seconds(self) -> float:
        """From the time that the start takes over a few photos."""
        if not self._photos:
            return 0
        whole = (self._to_compare or self._of_strangers)[0].episode
        context = dict(zip(whole.context_labels, whole.context, strict=True))
        asked = [*whole.targets, *whole.strangers][:3]
        brief = Episode([*context.values()][:2], [*context][:2], (), (), asked)
        answer(self._start_learner, replace(brief, strangers=whole.context[:1]))  # The first calls are slow.
        began = time.monotonic()
        answer(users_learner(self._start, Memory()), brief)
        a_photo = (time.monotonic() - began) / (len(brief.context) + len(asked))
        return min(a_photo * self._photos, self._seconds)

    def excess_boldness(self, result: Model, report: Report) -> float:
        """How far the log odds of its matches must fall, for it to be no bolder with strangers than its start."""
        by_set = self._answered(result, self._of_strangers, 'checking the "none of these" rule', report)
        return max((_excess(each.pairs) for each in by_set), default=0)

    def compare(self, result: Model, report: Report) -> list[Comparison]:
        return self._answered(result, self._to_compare, "comparing it with its start", report)

    def is_start(self, result: Model) -> bool:
        if _settings(result) != _settings(self._start):
            return False
        ours = result.trained_state()
        theirs = self._start.trained_state()
        return ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)

    def _answered(self, result: Model, tasks: Sequence[_Task], line: str, report: Report) -> list[Comparison]:
        assert isinstance(result, Classifier)
        learner = users_learner(result, self._memory)
        share = sum(task.photos for task in tasks) / max(self._photos, 1)
        deadline = time.monotonic() + share * self._seconds
        pairs: dict[int, list[Pair]] = {id(task.images): [] for task in tasks}
        for task in tasks:
            own = pairs[id(task.images)]
            if len(own) < FEWEST_TASKS or time.monotonic() < deadline:
                report(line, self._photos_done / self._photos)
                own.append(answer_both(learner, self._start_learner, task.episode))
            self._photos_done += task.photos
        sets = {id(task.images): task.images for task in tasks}
        return [Comparison(images, pairs[key]) for key, images in sets.items()]


def _settings(model: Model) -> dict[str, object]:
    """Less those that can be written in several ways, which a start must share anyway."""
    return msgspec.structs.asdict(model.config) | {"backbone": None, "trunk_blocks": None}


def _excess(pairs: Sequence[Pair]) -> float:
    """Enough that no more of these strangers are named, and that the likeliest are no likelier on average."""
    ours = _sorted_odds([pair.ours for pair in pairs])
    theirs = _sorted_odds([pair.theirs for pair in pairs])
    near = math.ceil(NEAR_THE_BAR * len(ours))
    excesses = [0.0, float(ours[:near].mean() - theirs[:near].mean())]
    bar = math.log(DEFAULT_STRICTNESS / (1 - DEFAULT_STRICTNESS))
    named_before = int((theirs >= bar).sum())
    if (ours >= bar).sum() > named_before:
        excesses.append(float(ours[named_before]) - bar + _JUST_BELOW)
    return max(excesses)


def _sorted_odds(answers: Sequence[Answers]) -> NDArray[np.float64]:
    """The log odds of each photo's best match, from the highest down."""
    match = np.concatenate([each.best_match for each in answers]).astype(float).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return -np.sort(-np.log(match / (1 - match)))


def _task_count(settings: Training, sets: int) -> int:
    """For each set."""
    if not settings.most_episodes:
        return MOST_TASKS
    fewest = min(max(settings.most_episodes, FEWEST_TASKS), USUAL_TASKS)
    return min(max(settings.most_episodes // (EPISODES_A_TASK * sets), fewest), MOST_TASKS)


def _tasks_of_strangers(data: TrainingData, settings: Training) -> list[_Task]:
    """Toys stand for all the things that are unlike the run's own sets."""
    toys = toy_set().only("validation").sampled(TOY_CLASSES, TOY_PHOTOS)
    sets = [*(source.images for source in data.validation if len(source.images.classes) > 1), toys]
    count = _task_count(settings, len(sets))
    return _in_turn([list(_strangers_of(images, count)) for images in sets])


def _strangers_of(images: ImageSet, count: int) -> Iterator[_Task]:
    most = min(ways_leaving_strangers(images), len(images.classes) - 1)
    for number, size in zip(range(count), cycle(PROFILE_SIZES)):
        ways = min(size, most)
        sampler = Sampler(images, EpisodeShape((ways, ways), (2, SHOTS)))
        episode = sampler.draw(random.Random(f"strangers {number}"), STRANGERS)
        yield _Task(images, replace(episode, targets=(), target_labels=()))


def _tasks_to_compare(start: AnyClassifier, data: TrainingData, settings: Training) -> list[_Task]:
    """They are the first of those that `fsm evaluate --against` draws."""
    strangers = STRANGERS if start.traits.meets_strangers else 0
    tasks = []
    for images in data.to_compare:
        sampler = Sampler(images, shape_to_compare(images, start.traits.most_classes or WAYS))
        numbers = range(_task_count(settings, len(data.to_compare)))
        tasks.append([_Task(images, sampler.draw(random.Random(f"0 {number}"), strangers)) for number in numbers])
    return _in_turn(tasks)


def _in_turn(by_set: Sequence[Sequence[_Task]]) -> list[_Task]:
    """So that a deadline cuts every set alike."""
    return [task for tasks in zip_longest(*by_set) for task in tasks if task]
