"""Chooses a rival's learning rates on validation tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from fewshot_mobile.bench.method import Method, taught_together
from fewshot_mobile.bench.rows import Trial
from fewshot_mobile.bench.tasks import Tasks
from fewshot_mobile.runtime.results import Report

FACTORS = (0.1, 0.33, 1, 3.3, 10, 33, 100)
"""Of a method's usual rate. The products are rounded to one figure."""


class RateSearch:
    """It starts at the usual rate and the one below, and goes on until both neighbours of the best have been tried.

    What the `earlier` trials hold is not measured again, and the search takes the same path as without them.
    """

    def __init__(self, validation: Tasks, objects: int, photos: int, earlier: Sequence[Trial]) -> None:
        self._validation = validation
        self._objects = objects
        self._photos = photos
        self._trials = {trial.key: trial for trial in earlier}
        self._tried: list[Method] = []

    @property
    def trials(self) -> list[Trial]:
        return [self._trials[key] for key in sorted(self._trials)]

    def run(self, methods: Sequence[Method], report: Report) -> Iterator[None]:
        """Of methods that differ only in their steps. It yields whenever `trials` has grown."""
        while untried := [each for method in methods for each in self._round_best(method) if each not in self._tried]:
            for number in range(len(self._validation)):
                yield from self._score(untried, number, report)
            self._tried += untried

    def best(self, method: Method) -> float:
        losses = self._losses(method)
        return min(losses, key=losses.__getitem__)

    def _losses(self, method: Method) -> dict[float, float]:
        tried = [self._trial_of(each) for each in self._tried if (each.name, each.steps) == (method.name, method.steps)]
        return {trial.learning_rate: sum(trial.brier_scores[: len(self._validation)]) for trial in tried}

    def _round_best(self, method: Method) -> list[Method]:
        rates = _rates_of(method)
        if self._losses(method):
            place = rates.index(self.best(method))
            chosen = rates[max(place - 1, 0) : place + 2]
        else:
            usual = FACTORS.index(1)
            chosen = rates[usual - 1 : usual + 1]
        return [replace(method, learning_rate=rate) for rate in chosen]

    def _score(self, methods: Sequence[Method], number: int, report: Report) -> Iterator[None]:
        due = [method for method in methods if len(self._trial_of(method).brier_scores) == number]
        if not due:
            return
        task = self._validation.open(number)
        for method, predictor in taught_together(due, task.photos, task.labels):
            trial = self._trial_of(method)
            scores = (*trial.brier_scores, task.brier_score(predictor))
            self._trials[trial.key] = structs.replace(trial, brier_scores=scores)
            report(f"tuning {method.name}: {method.steps} steps at {method.learning_rate:g}", 0)
            yield

    def _trial_of(self, method: Method) -> Trial:
        blank = Trial(method.name, method.steps, method.learning_rate, self._objects, self._photos)
        return self._trials.get(blank.key, blank)


def _rates_of(method: Method) -> list[float]:
    return [float(f"{method.learning_rate * factor:.1g}") for factor in FACTORS]
