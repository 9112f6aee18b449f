"""Starts or resumes a run in a model's folder."""

import contextlib
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import torch
from filelock import FileLock, Timeout

from fewshot_mobile.models.classifier import Classifier
from fewshot_mobile.models.registry import kind_of
from fewshot_mobile.models.store import load_model
from fewshot_mobile.runtime.bundle.shipped_models import CONFIG_NAME, WEIGHTS_NAME
from fewshot_mobile.runtime.results import Report
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.wording import counted
from fewshot_mobile.training.checkpoint import CHECKPOINT_NAME, Position, Run, read_position
from fewshot_mobile.training.loop import Loop
from fewshot_mobile.training.optimiser import make_optimiser
from fewshot_mobile.training.recipe import Recipe, overridden
from fewshot_mobile.training.rematch import Comparison, Rematch
from fewshot_mobile.training.sources import TrainingData, open_data
from fewshot_mobile.training.starting import Start, open_start, shaped_like
from fewshot_mobile.training.trainer import Trainer
from fewshot_mobile.training.workers import Workers

log = logging.getLogger(__name__)

MAY_CHANGE = {
    "credits",
    *(f"training.{name}" for name in ("episodes", "minutes", "cache_gb", "false_alarms", "box_threshold")),
}
"""Fields of the recipe that a resumed run may change."""


@dataclass(frozen=True)
class Outcome:
    position: Position
    is_unchanged: bool = False
    """Whether the saved model is its start, weight for weight."""
    comparisons: Sequence[Comparison] | None = None
    """None if it has no start to be compared with. Empty if no classes could be held out."""


def train(
    recipe: Recipe,
    folder: Path,
    workers: Workers,
    *,
    sets_folder: Path = Path(),
    resume: bool = False,
    report: Report = lambda line, share: None,
) -> Outcome:
    """Leaves the best model in `folder`."""
    began = time.monotonic()
    earlier = workers.from_leader(_earlier_run(recipe, folder, resume) if workers.leads else None)
    if earlier:  # It may have begun before one of the model's fields existed.
        recipe = msgspec.structs.replace(recipe, model=earlier.recipe.model)
    start = None if earlier else open_start(recipe)
    if start:
        recipe = start.shaping(recipe)
    data = open_data(recipe, sets_folder)
    recipe = _with_step_size(recipe, earlier, workers)
    torch.manual_seed(recipe.training.seed)
    torch.backends.cudnn.deterministic = True
    trainer: Trainer = kind_of(recipe.model).trainer_class()(recipe, recipe.model, data, workers.device)
    model = trainer.model
    if not any(parameter.requires_grad for parameter in model.parameters()):
        raise FsmError("this recipe has nothing to train; give it an adapter, a head with weights, or train_backbone")
    if start:
        trainer.inherited = start.hand_over(model)
    position = earlier or Position(recipe=recipe, sets_folder="", origin=start.origin if start else None)
    if position.origin:
        trainer.start_folder = Path(position.origin.folder)
    has_new_budget = not position.validations or _budget(position.recipe) != _budget(recipe)
    position.recipe = recipe
    position.sets_folder = str(sets_folder.absolute())
    run = Run(model, make_optimiser(model, trainer.step_sizes, recipe.training), position, {})
    with _only_writer(folder) if workers.leads else contextlib.nullcontext():
        if workers.leads and earlier:
            log.info("Resuming after %d episodes.", position.episodes)
            run.restore(folder)
        elif workers.leads:
            _say_plan(recipe, data)
            trainer.prepare(lambda *stage: report("preparing {1}/{2}".format(*stage), 0))
        rematch = _rematch(trainer, start) if workers.leads else None
        if not earlier:
            position.seconds = time.monotonic() - began
        if workers.count > 1:
            weights, moments = workers.from_leader((model.trained_state(), run.optimiser.state_dict()))
            model.load_trained_state(weights)
            run.optimiser.load_state_dict(moments)
        loop = Loop(run, trainer, folder, workers, rematch)
        loop.train(report, has_new_budget)
        if rematch is None:
            return Outcome(position)
        comparisons = loop.compare(report)
    return Outcome(position, comparisons is None, comparisons)


def _say_plan(recipe: Recipe, data: TrainingData) -> None:
    log.info("Starting from %s.", recipe.start or "an untrained model")
    for each in data.held_out:
        if each.validation:
            test = f", and {len(each.test)} to test it" if each.test else ""
            log.info("%s: holding out %d classes to choose the model%s.", each.set, len(each.validation), test)


def _with_step_size(recipe: Recipe, earlier: Position | None, workers: Workers) -> Recipe:
    """It is recorded, so that a run means the same when it is resumed on another number of processes."""
    begun = earlier.recipe.training.episodes_per_step if earlier else None
    size = recipe.training.episodes_per_step or begun or workers.count
    if size < workers.count:
        log.warning("a step has %s, so only as many of the %d processes work", counted(size, "episode"), workers.count)
    return overridden(recipe, {"training": {"episodes_per_step": size}})


def _budget(recipe: Recipe) -> tuple[int | None, float | None]:
    return recipe.training.episodes, recipe.training.minutes


def _rematch(trainer: Trainer, start: Start | None) -> Rematch | None:
    """For a run that changes how its start names things. With its own validation sets, only if it keeps the rule."""
    recipe = trainer.recipe
    if trainer.start_folder is None or recipe.model.learns_from_scenes:
        return None
    if recipe.validation and not trainer.keeps_rule:
        return None
    try:
        model = start.model if start else load_model(trainer.start_folder).model
    except FsmError as error:  # It must not cost a resumed run its result.
        log.warning("the result cannot be checked against its start: %s", error)
        return None
    if not isinstance(model, Classifier):
        return None
    return Rematch(model.to(trainer.model.device), trainer.data, recipe.training, trainer.keeps_rule)


def _earlier_run(recipe: Recipe, folder: Path, resume: bool) -> Position | None:
    if folder.exists() and not folder.is_dir():
        raise FsmError(f"{folder} is a file; give --out a folder")
    position = read_position(folder) if resume else None
    if position is None:
        if (folder / CHECKPOINT_NAME).exists():
            raise FsmError(f"{folder} holds a run already; add --resume to go on with it, or choose another --out")
        if taken := [name for name in (CONFIG_NAME, WEIGHTS_NAME) if (folder / name).exists()]:
            raise FsmError(f"{folder} has a {taken[0]} that training would replace; choose another --out")
        return None
    if recipe.start and recipe.model.kind == position.recipe.model.kind:
        recipe = shaped_like(recipe, position.recipe.model)  # As its start model shaped the run's.
    old = _fields(position.recipe)
    new = _fields(recipe)
    unchecked = MAY_CHANGE | {f"model.{name}" for name in recipe.model.values_before_saved}
    if recipe.training.episodes_per_step is None:
        unchecked |= {"training.episodes_per_step"}
    for name in sorted(old.keys() & new.keys() - unchecked, key=lambda name: (name != "model.kind", name)):
        if old[name] != new[name]:
            values = "" if isinstance(old[name], tuple | dict | None) else f" ({old[name]}, not {new[name]})"
            raise FsmError(f"the run in {folder} began with another {name}{values}; resume it as it was started")
    return position


def _fields(recipe: Recipe) -> dict[str, object]:
    fields: dict[str, object] = {"model.kind": recipe.model.kind}
    for table, value in msgspec.structs.asdict(recipe).items():
        if table in ("model", "episode", "training", "objective"):
            fields |= {f"{table}.{name}": each for name, each in msgspec.structs.asdict(value).items()}
        else:
            fields[table] = value
    return fields


@contextlib.contextmanager
def _only_writer(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise FsmError(f"another run is training in {folder}; wait for it, or choose another --out") from None
    try:
        yield
    finally:
        lock.release()
