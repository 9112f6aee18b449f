"""Two models on the same tasks. Most of what varies from task to task cancels in their differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from fewshot_mobile.data.answers import Pair
from fewshot_mobile.evaluation.episodic import percentages
from fewshot_mobile.evaluation.figures import Figure

FEWEST_TO_TELL = 4
"""Fewer tasks often agree by chance, and then give an interval of no width."""
LOWER_IS_BETTER = ("false_alarms", "misled")

Verdict = Literal["better", "worse", "mixed", "no better"]


@dataclass(frozen=True)
class Difference:
    """One figure, in percent."""

    ours: float
    theirs: float
    change: Figure
    """Ours less theirs."""
    verdict: Literal["better", "worse", "no better"]

    @staticmethod
    def of(name: str, ours: float, theirs: float, changes: Sequence[float]) -> "Difference":
        """`changes` has a value for each task. A change is clear if its interval leaves out zero."""
        change = Figure.of(changes)
        if len(changes) < FEWEST_TO_TELL or abs(change.mean) <= (change.interval or 0):
            return Difference(ours, theirs, change, "no better")
        is_better = change.mean < 0 if name in LOWER_IS_BETTER else change.mean > 0
        return Difference(ours, theirs, change, "better" if is_better else "worse")


def differences(pairs: Sequence[Pair]) -> dict[str, Difference]:
    """For each of the `percentages` that some episode gives."""
    rows: dict[str, list[tuple[float, float]]] = {}
    for pair in pairs:
        ours = percentages(pair.episode, pair.ours.best, pair.ours.best_match)
        theirs = percentages(pair.episode, pair.theirs.best, pair.theirs.best_match)
        for name in ours:
            rows.setdefault(name, []).append((ours[name], theirs[name]))
    return {name: _difference(name, values) for name, values in rows.items()}


def verdict_of(figures: Mapping[str, Difference]) -> Verdict:
    clear = {each.verdict for each in figures.values()} - {"no better"}
    if len(clear) > 1:
        return "mixed"
    return clear.pop() if clear else "no better"


def _difference(name: str, values: Sequence[tuple[float, float]]) -> Difference:
    our_mean, their_mean = (sum(column) / len(values) for column in zip(*values, strict=True))
    return Difference.of(name, our_mean, their_mean, [ours - theirs for ours, theirs in values])
