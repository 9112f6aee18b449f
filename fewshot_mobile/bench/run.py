"""Sets a benchmark up: the model, its bundle, the tasks and the rivals' learning rates."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from pathlib import Path

import torch
from msgspec import structs

from fewshot_mobile.bench.hardware import hardware
from fewshot_mobile.bench.method import AMORTIZED, ONNX_RUNTIME, PYTORCH, WITH_CLOSER_LOOK, Method
from fewshot_mobile.bench.onnx_methods import onnx_methods
from fewshot_mobile.bench.protocol import score_methods, time_methods
from fewshot_mobile.bench.rates import RateSearch
from fewshot_mobile.bench.rows import DESKTOP_CPU, DESKTOP_GPU, Results, Row
from fewshot_mobile.bench.tasks import Tasks, episodes_in_turn
from fewshot_mobile.bench.torch_methods import cuda_graph_methods, torch_methods
from fewshot_mobile.data.episodes import EpisodeShape, check_sizes
from fewshot_mobile.data.imageset import FilePhoto, ImageSet
from fewshot_mobile.data.sets import open_set
from fewshot_mobile.models.focus.model import FocusModel, as_focus
from fewshot_mobile.models.store import StoredModel
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.results import Report
from fewshot_mobile.support.errors import FsmError

Rates = dict[tuple[str, int], float]
"""By method and steps."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The options of `fsm bench`."""

    data: Sequence[str]
    objects: Sequence[int]
    shots: Sequence[int]
    asked: int
    rooms: Sequence[FilePhoto] = ()
    """With any, every photo is asked about again, altered."""
    steps: Sequence[int]
    methods: Sequence[str]
    tasks: int
    tune: int
    timing: bool
    bundle: Callable[[], Path] | None
    """Exports the bundle, if ONNX Runtime is to be timed."""
    rates: Results | None
    resumed: Results | None


def benchmark(stored: StoredModel, plan: Plan, device: torch.device, report: Report) -> Iterator[Results]:
    """Yields the results so far, whenever they have grown."""
    model = as_focus(stored.model, "fsm bench")  # The rivals are made of its parts.
    sets = [open_set(place) for place in plan.data]
    tests = [images.only("test") if images.is_split else images for images in sets]
    for images in tests if plan.tasks else []:
        check_sizes(images, EpisodeShape((max(plan.objects),) * 2), "test")
    results = Results(
        model=stored.record.name,
        hardware=hardware(device),
        threads=torch.get_num_threads(),
        sets=[images.name for images in sets],
        asked=plan.asked,
        is_altered=bool(plan.rooms),
        rooms=_hash_of(plan.rooms) if plan.rooms else None,
        rates_tuned=bool(plan.tune or plan.rates),
        rows=[],
    )
    if plan.resumed:
        results = _resumed(results, plan.resumed)
    methods = _methods(model, plan, device)
    rates = _known_rates(plan, results)

    def blank_rows(objects: int, photos: int) -> dict[Method, Row]:
        return {
            replace(method, learning_rate=rate or 0): Row(
                place=DESKTOP_GPU if method.runtime != ONNX_RUNTIME and device.type != "cpu" else DESKTOP_CPU,
                runtime=method.runtime,
                method=method.title,
                steps=method.steps,
                learning_rate=rate,
                objects=objects,
                photos=photos,
            )
            for method in methods
            if (rate := rates.get((method.name, method.steps))) or not method.steps
        }

    def tuning() -> Iterator[Results]:
        nonlocal results
        untuned = _untuned(methods, rates)
        if not untuned:
            return
        size = plan.objects[0], plan.objects[0] * plan.shots[0]
        search = RateSearch(_validation(untuned[0], sets, plan, model), *size, results.trials)
        for _, group in groupby(untuned, lambda method: method.name):
            same = list(group)
            for _ in search.run(same, report):
                results = structs.replace(results, trials=search.trials)
                yield results
            found = {(method.name, method.steps): search.best(method) for method in same}
            rates.update(found)
            rows = [row for method, row in blank_rows(*size).items() if (method.name, method.steps) in found]
            results = _summarised(results.with_rows(rows))
            yield results

    def measured_rows() -> Iterator[Row]:
        for objects, shots in product(plan.objects, plan.shots) if plan.tasks else ():
            tasks = Tasks(episodes_in_turn(tests, objects, shots, plan.asked, plan.tasks), model, plan.rooms)
            rows = blank_rows(objects, max(len(episode.context) for episode in tasks.episodes))
            if plan.timing:
                yield from time_methods(rows, tasks, device, report)
            else:
                earlier = {row.key: row for row in results.rows}
                yield from score_methods({each: earlier.get(row.key, row) for each, row in rows.items()}, tasks, report)

    if not results.rates_tuned:
        rates = {(method.name, method.steps): method.learning_rate for method in methods if method.steps}
    yield results
    yield from tuning()
    for row in measured_rows():
        results = _summarised(results.with_rows([row]))
        yield results


def _methods(model: FocusModel, plan: Plan, device: torch.device) -> list[Method]:
    steps = sorted(set(plan.steps))
    methods = torch_methods(model.to(device), steps, share_trunks=not plan.timing)
    if unknown := set(plan.methods) - (names := {method.title for method in methods}):
        raise FsmError(f"there is no method {unknown.pop()!r}; choose from: {'; '.join(sorted(names))}")
    if plan.timing and device.type == "cuda":
        torch.backends.cudnn.benchmark = True
        methods += cuda_graph_methods(model, steps)
    if plan.bundle:
        methods[:0] = onnx_methods(Bundle.open(plan.bundle(), torch.get_num_threads()), steps)
    return [method for method in methods if method.title in (AMORTIZED, *(plan.methods or names))]


def _hash_of(photos: Sequence[FilePhoto]) -> str:
    digest = hashlib.sha256()
    for photo in photos:
        digest.update(photo.path.read_bytes())
    return digest.hexdigest()[:16]


def _resumed(new: Results, old: Results) -> Results:
    options = {
        "model": "model",
        "sets": "--data",
        "asked": "--asked",
        "is_altered": "--altered",
        "rooms": "--altered",
        "rates_tuned": "--tune",
    }
    old = structs.replace(old, rooms=old.rooms or new.rooms)
    for field, option in options.items():
        if getattr(new, field) != getattr(old, field):
            raise FsmError(f"the result in --out began with another {option}; resume it as it was started")
    return old


def _known_rates(plan: Plan, results: Results) -> Rates:
    if plan.rates and not (plan.rates.rates_tuned and plan.rates.model == results.model):
        raise FsmError(f"--rates has no learning rates that were tuned for {results.model}; make them with --tune")
    rows = [*(plan.rates.rows if plan.rates else []), *results.rows]
    return {
        (row.method.removesuffix(WITH_CLOSER_LOOK), row.steps): row.learning_rate for row in rows if row.learning_rate
    }


def _untuned(methods: Sequence[Method], rates: Rates) -> list[Method]:
    """A method's rates are chosen in PyTorch, and serve every runtime."""
    stepped = [each for each in methods if each.steps and each.runtime == PYTORCH]
    by_key = {(each.name, each.steps): replace(each, closer_look=None) for each in stepped}
    return [method for key, method in by_key.items() if key not in rates]


def _validation(untuned: Method, sets: Sequence[ImageSet], plan: Plan, model: FocusModel) -> Tasks:
    objects = plan.objects[0]
    if not plan.tune:
        raise FsmError(f"--rates has none for {untuned.name} at {untuned.steps} steps; add --tune 1 to choose it")
    held_out = [each for images in sets if len((each := images.only("validation")).classes) >= objects]
    if not held_out:
        raise FsmError(f"--tune needs a set with {objects} validation classes; add one with --data")
    return Tasks(episodes_in_turn(held_out, objects, plan.shots[0], plan.asked, plan.tune), model, plan.rooms)


def _summarised(results: Results) -> Results:
    rows = {row.key: row for row in results.rows}
    summaries = []
    for row in rows.values():
        ours = None if row.method == AMORTIZED else rows.get(structs.replace(row, method=AMORTIZED, steps=0).key)
        altered = row.altered and row.altered.summarised(ours and ours.altered)
        summaries.append(structs.replace(row.summarised(ours), altered=altered))
    return structs.replace(results, rows=summaries)
