"""The benchmark's results, and those that the apps' benchmark screens share (docs/specifications/fine-tuning.md)."""

import statistics
from pathlib import Path
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct, structs

from fewshot_mobile.bench.method import AMORTIZED, FILM_BEHIND_TRUNK
from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.support.atomic_files import replacing
from fewshot_mobile.support.documents import parse_document
from fewshot_mobile.support.errors import FsmError

DESKTOP_CPU = "desktop CPU"
DESKTOP_GPU = "desktop GPU"

Positive = Annotated[float, Meta(gt=0)]
Seconds = Annotated[list[Positive], Meta(min_length=1)]
Key = tuple[str, int, int, str, str, int]


class Scored(Struct, frozen=True, kw_only=True, omit_defaults=True):
    accuracy: float | None = None
    accuracy_interval: float | None = None
    lead: float | None = None
    """Its accuracy less that of amortized teaching, task by task."""
    lead_interval: float | None = None
    accuracies: tuple[float, ...] = ()
    """For each task. The sets take turns."""

    def with_accuracy(self, accuracy: float) -> Self:
        return structs.replace(self, accuracies=(*self.accuracies, round(accuracy, 3)))

    def summarised(self, ours: "Scored | None") -> Self:
        """With its mean accuracy, and its mean lead over `ours` on the tasks that both have done."""
        if not self.accuracies:
            return self
        accuracy = Figure.of(self.accuracies)
        summary = structs.replace(self, accuracy=accuracy.mean, accuracy_interval=accuracy.interval)
        if not (ours and ours.accuracies):
            return summary
        lead = Figure.of([own - other for own, other in zip(self.accuracies, ours.accuracies, strict=False)])
        return structs.replace(summary, lead=lead.mean, lead_interval=lead.interval)


class Row(Scored, frozen=True, kw_only=True, omit_defaults=True):
    """One method on one size of task. What was not measured is left out."""

    place: str
    runtime: str
    method: str
    steps: int
    learning_rate: Positive | None = None
    objects: int
    photos: int
    """In the largest task. A set with too few for an object gives all but one."""
    seconds: Positive | None = None
    """The median of `timings` runs."""
    timings: int = 0
    peak_megabytes: float | None = None
    multiply_accumulates: int | None = None
    altered: Scored | None = None
    """On the asked photos once they are turned, far, shaken or dim."""

    @property
    def key(self) -> Key:
        return self.place, self.objects, self.photos, self.runtime, self.method, self.steps

    def with_task(self, accuracy: float, altered: float | None = None) -> "Row":
        row = self.with_accuracy(accuracy)
        return (
            row if altered is None else structs.replace(row, altered=(row.altered or Scored()).with_accuracy(altered))
        )


class Trial(Struct, frozen=True):
    """A learning rate that the tuning has tried, on one size of task."""

    method: str
    steps: int
    learning_rate: Positive
    objects: int
    photos: int
    brier_scores: tuple[float, ...] = ()
    """For each validation task so far. The sets take turns."""

    @property
    def key(self) -> tuple[str, int, float, int, int]:
        return self.method, self.steps, self.learning_rate, self.objects, self.photos


class Results(Struct, kw_only=True):
    kind: str = "fsm-benchmark-table"
    format: int = 1
    model: str
    hardware: dict[str, str | int | None]
    threads: int
    sets: list[str]
    asked: int = 5
    """The most photos of each object that accuracy is measured on."""
    is_altered: bool = False
    rooms: str | None = None
    """A hash of the photos that far ones were laid on. An older result has none."""
    rates_tuned: bool
    rows: list[Row]
    trials: list[Trial] = []

    def with_timings(self, timed: "Results") -> "Results":
        """These accuracies beside the costs that another run measured, and that run's hardware."""
        if timed.model != self.model:
            raise FsmError(f"--timings is of the model {timed.model}, not {self.model}; time the same model")
        rows = {row.key: row for row in self.rows}
        for row in timed.rows:
            bare = Row(**{name: getattr(row, name) for name in _NAMING})
            rows[row.key] = structs.replace(rows.get(row.key, bare), **{name: getattr(row, name) for name in _COSTS})
        return structs.replace(self, hardware=timed.hardware, threads=timed.threads, rows=list(rows.values()))

    def with_rows(self, rows: list[Row]) -> "Results":
        """A row replaces an earlier one of the same method, size and place."""
        return structs.replace(self, rows=list({row.key: row for row in (*self.rows, *rows)}.values()))


_NAMING = ("place", "runtime", "method", "steps", "objects", "photos")
_COSTS = ("seconds", "timings", "peak_megabytes", "multiply_accumulates")


class _Hardware(Struct):
    device: str


class _Runtime(Struct):
    name: str
    backend: str
    throttle: float = 1


class _Bundle(Struct):
    model: str
    precision: str


class _Task(Struct):
    objects: int
    photos: int


class _Timing(Struct):
    seconds: Seconds
    steps: int = 0
    learning_rate: float | None = None


class _Shared(Struct):
    hardware: _Hardware
    runtime: _Runtime
    bundle: _Bundle
    task: _Task
    amortized: _Timing
    fine_tuning: list[_Timing] = []


def read_results(path: Path) -> Results:
    try:
        return msgspec.convert(parse_document(path.read_bytes(), "fsm-benchmark-table", 1, path), Results)
    except (ValueError, msgspec.ValidationError) as error:
        raise FsmError(f"{path} is not a result of fsm bench: {error}") from None


def write_results(results: Results, path: Path) -> None:
    """A kill leaves the old file or the new one."""
    path.touch()  # The new file takes its permissions, and would otherwise be private.
    with replacing(path) as file:
        file.write(msgspec.json.format(msgspec.json.encode(results)) + b"\n")


def read_shared(path: Path) -> list[Row]:
    """The rows of a file from an app. Its place is the device as the app named it, and never simply "phone"."""
    try:
        text = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        shared = msgspec.convert(parse_document(text, "fsm-benchmark", 1, path), _Shared)
    except (ValueError, msgspec.ValidationError) as error:
        raise FsmError(f"{path} is not a result from an app's benchmark screen: {error}") from None
    runtime = shared.runtime
    bundle = shared.bundle
    return [
        Row(
            place=shared.hardware.device + (f", slowed {runtime.throttle:g} times" if runtime.throttle != 1 else ""),
            runtime=f"{runtime.name} {runtime.backend}, {bundle.model} {bundle.precision}",
            method=FILM_BEHIND_TRUNK if timing.steps else AMORTIZED,
            steps=timing.steps,
            learning_rate=timing.learning_rate,
            objects=shared.task.objects,
            photos=shared.task.photos,
            seconds=statistics.median(timing.seconds),
            timings=len(timing.seconds),
        )
        for timing in (shared.amortized, *shared.fine_tuning)
    ]
