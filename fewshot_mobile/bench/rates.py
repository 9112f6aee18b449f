"""Chooses a rival's learning rates on validation tasks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fewshot_mobile.bench.method import Method, taught_together
from fewshot_mobile.bench.tasks import Task
from fewshot_mobile.runtime.results import Report

FACTORS = (0.1, 0.3, 1, 3, 10, 30, 100)
"""Of a method's usual rate."""


def best_rates(methods: Sequence[Method], validation: Iterable[Task], report: Report) -> dict[int, float]:
    """The rate for each of these methods, which differ only in their steps, by its steps.

    The search starts at the usual rate, and goes on until the rates on both sides of the best have been tried.
    """
    rates = [float(f"{methods[0].learning_rate * factor:.3g}") for factor in FACTORS]
    scores: dict[int, dict[float, float]] = {method.steps: defaultdict(float) for method in methods}

    def best(method: Method) -> float:
        tried = scores[method.steps]
        return min(tried, key=tried.__getitem__, default=rates[FACTORS.index(1)])

    def round_best(method: Method) -> list[Method]:
        place = rates.index(best(method))
        return [replace(method, learning_rate=rate) for rate in rates[max(place - 1, 0) : place + 2]]

    while trials := [
        trial for method in methods for trial in round_best(method) if trial.learning_rate not in scores[trial.steps]
    ]:
        for task in validation:
            for trial, predictor in taught_together(trials, task.photos, task.labels):
                scores[trial.steps][trial.learning_rate] += task.brier_score(predictor)
                report(f"tuning {trial.name}: {trial.steps} steps at {trial.learning_rate:g}", 0)
    return {method.steps: best(method) for method in methods}
