"""Asks a recogniser about labelled photos and strangers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from fewshot_mobile.runtime.calibration.choice import Matches
from fewshot_mobile.runtime.calibration.listing import LabelledFile
from fewshot_mobile.runtime.photos import intake
from fewshot_mobile.runtime.recognizer import Recognizer
from fewshot_mobile.runtime.results import Progress
from fewshot_mobile.support.prefetch import prefetched

FOLDS = 5


@dataclass(frozen=True)
class Trial:
    file: LabelledFile
    best: str
    match: float


def ask(recognizer: Recognizer, files: Sequence[LabelledFile], progress: Progress) -> list[Trial]:
    recognizer.learn()
    trials = []
    for file, frames in zip(files, prefetched(intake.frames_of, [file.path for file in files]), strict=True):
        prediction = recognizer.predict(frames, strictness=0)
        trials.append(Trial(file, prediction.best, prediction.objects[prediction.best].match))
        progress("Looking", len(trials), len(files))
    return trials


def ask_as_strangers(
    without: Callable[[Sequence[str]], Recognizer], files: Sequence[LabelledFile], progress: Progress
) -> Iterator[Trial]:
    """Asks about each photo with its own object forgotten. `without` gives a recogniser that lacks some objects.

    The other objects' matches in an ordinary answer would not do: they are low because the right one is there.
    """
    names = sorted({file.name for file in files if file.name is not None})
    for fold in range(min(FOLDS, len(names))):
        forgotten = names[fold::FOLDS]
        strangers = [LabelledFile(file.path, None) for file in files if file.name in forgotten]
        yield from ask(without(forgotten), strangers, progress)


def matches_of(trials: Iterable[Trial]) -> Matches:
    right, wrong, strangers = [], [], []
    for trial in trials:
        if trial.file.name is None:
            strangers.append(trial.match)
        elif trial.file.name == trial.best:
            right.append(trial.match)
        else:
            wrong.append(trial.match)
    return Matches(right, wrong, strangers)
