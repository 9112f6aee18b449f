"""The pairs of a photo and an object on which every method is scored, and the figures that come of them."""

import bisect
import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewshot_mobile.data.scene_sets import Scene, SceneSet, evenly_spaced, open_scene_set
from fewshot_mobile.evaluation.scenes import Find, Trial, rates_of, run_trials
from fewshot_mobile.runtime.photos.folders import list_photos
from fewshot_mobile.runtime.results import Found

TEST_SETS = ("tote", "lmo", "pantry", "desk")
VALIDATION_SETS = ("table", "boards")
TEST_ROOMS = ("dancing_hall", "lebombo", "lythwood_room", "pine_attic", "st_fagans_interior", "vestibule")
SHOTS = 5
SCENES = 20
ROOMS = 6
SCENES_OF_EACH_OTHER_SET = 2
MOST_ERRORS = 5.0
"""In percent: the most false alarms that a best threshold allows."""

Photos = Mapping[str, Sequence[Path]]
Teach = Callable[[Photos], Find]
Figures = dict[str, float]
Results = dict[str, Any]


@dataclass(frozen=True)
class Task:
    scene_set: SceneSet
    elsewhere: Sequence[Scene]
    """Photos that show none of the set's objects."""


@dataclass(frozen=True)
class Run:
    """One method on one task."""

    trials: Sequence[Trial]
    seconds: float
    """The median over the set's own scenes."""


def rooms_for(sets: Path, names: Sequence[str]) -> list[Path]:
    """Photos of empty rooms. A run on validation sets alone sees none of the test rooms."""
    for_testing = not set(names) <= set(VALIDATION_SETS)
    photos = list_photos(sets / "backgrounds")
    return [photo for photo in photos if any(room in photo.name for room in TEST_ROOMS) == for_testing]


def tasks_of(sets: Path, names: Sequence[str], scenes: int = SCENES) -> list[Task]:
    """A set's objects are absent from some empty rooms, and from a few scenes of each other set."""
    opened = [open_scene_set(sets / name) for name in names]
    rooms = evenly_spaced(rooms_for(sets, names), ROOMS)
    tasks = []
    for own in opened:
        others = [each.sampled(None, SCENES_OF_EACH_OTHER_SET) for each in opened if each is not own]
        elsewhere = rooms + [scene.path for other in others for scene in other.scenes]
        tasks.append(Task(own.sampled(SHOTS, scenes), [Scene(path, {}) for path in elsewhere]))
    return tasks


def run_task(find: Find, task: Task, clock: Callable[[], float] = time.process_time) -> Run:
    seconds = {}

    def timed(photo: Path) -> list[Found]:
        start = clock()
        found = list(find(photo))
        seconds[photo] = clock() - start
        return found

    trials = run_trials(timed, task.scene_set, task.elsewhere, lambda *_: None)
    return Run(trials, statistics.median(seconds[scene.path] for scene in task.scene_set.scenes if scene.boxes))


def figures_at(runs: Mapping[str, Run], threshold: float) -> dict[str, Figures]:
    """Percentages for each set, and their "mean", in which every set counts the same."""
    rows = {
        name: {key: rate.percent for key, rate in rates_of(run.trials, threshold).items() if rate}
        for name, run in runs.items()
    }
    return _with_mean(rows)


def figures_at_own_thresholds(runs: Mapping[str, Run]) -> dict[str, Figures]:
    """The most generous reading, for a method whose matches mean something else in each set."""
    rows = {}
    for name, run in runs.items():
        alone = {name: run}
        rows[name] = figures_at(alone, best_threshold(alone, ["false_alarms"]))[name]
    return _with_mean(rows)


def _with_mean(rows: dict[str, Figures]) -> dict[str, Figures]:
    keys = next(iter(rows.values()))
    return rows | {"mean": {key: statistics.mean(row[key] for row in rows.values()) for key in keys}}


def best_threshold(runs: Mapping[str, Run], errors: Sequence[str]) -> float:
    """The lowest, and so the one that finds most, at which the mean of each of `errors` is within `MOST_ERRORS`."""
    matches = sorted({trial.match for run in runs.values() for trial in run.trials if trial.match is not None})
    thresholds = [*matches, math.nextafter(max(matches, default=0.0), math.inf)]

    def is_allowed(threshold: float) -> bool:
        mean = figures_at(runs, threshold)["mean"]
        return all(mean[error] <= MOST_ERRORS for error in errors)

    return thresholds[bisect.bisect_left(thresholds, True, key=is_allowed)]


def summary(runs: Mapping[str, Run], default_threshold: float | None = None) -> Results:
    thresholds = {
        "best threshold": best_threshold(runs, ["false_alarms"]),
        "best threshold, misled limited too": best_threshold(runs, ["false_alarms", "misled"]),
    }
    if default_threshold is not None:
        thresholds["default strictness"] = default_threshold
    results: Results = {}
    for name, threshold in thresholds.items():
        rows = figures_at(runs, threshold)
        results[name] = {"threshold": threshold} | {key: rounded(row, 1) for key, row in rows.items()}
    results["a threshold for each set"] = {key: rounded(row, 1) for key, row in figures_at_own_thresholds(runs).items()}
    seconds = {name: run.seconds for name, run in runs.items()}
    results["processor seconds a scene"] = rounded(seconds | {"mean": statistics.mean(seconds.values())}, 2)
    results["present, absent"] = {
        name: [sum(trial.is_present == is_present for trial in run.trials) for is_present in (True, False)]
        for name, run in runs.items()
    }
    return results


def rounded(figures: Figures, decimals: int) -> Figures:
    return {name: round(value, decimals) for name, value in figures.items()}
