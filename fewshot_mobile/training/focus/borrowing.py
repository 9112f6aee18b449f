"""Gives a focus model the finder of another model. A finder reads only the frozen trunk, so it needs no training."""

import contextlib
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from fewshot_mobile.models.finder.config import FinderConfig
from fewshot_mobile.models.finder.model import FinderModel, can_have_finder
from fewshot_mobile.models.focus.model import FocusModel
from fewshot_mobile.models.registry import kind_of
from fewshot_mobile.models.store import ModelRecord, load_weights, read_record
from fewshot_mobile.support.errors import FsmError


@dataclass(frozen=True)
class Borrowed:
    model: FinderModel
    lender: ModelRecord


def with_borrowed_finder(model: FocusModel, lenders: Iterable[Path]) -> Borrowed | None:
    """From the first of these model folders that has a finder on the very same trunk."""
    for folder in lenders:
        with contextlib.suppress(FsmError):  # A start model that has gone since must not cost the run its result.
            if borrowed := _borrowed_from(folder, model):
                return borrowed
    return None


def why_it_cannot_find(model: FocusModel, folder: Path) -> str:
    cause = f"{folder} can name things but not find them, since"
    if not can_have_finder(model):
        return f"{cause} a finder needs an even, square grid; another model.size may give one."
    command = shlex.join(
        ["fsm", "train", "finder", "--from", str(folder), "--data", "DIR", "--out", f"{folder.resolve().name}-finder"]
    )
    return f"{cause} no finder at hand reads its trunk. Train one with: {command}"


def _borrowed_from(folder: Path, model: FocusModel) -> Borrowed | None:
    record = read_record(folder)
    theirs = record.model
    if not isinstance(theirs, FinderConfig):
        return None
    if (record.backbone_sha256, theirs.size) != (model.pretrained.sha256(), model.config.size):
        return None
    lender: FinderModel = kind_of(theirs).model_class()(theirs, model.pretrained)
    if lender.trunk.backbone.trunk_blocks != model.trunk.backbone.trunk_blocks:  # A config may leave it unset.
        return None
    load_weights(lender, folder)
    # A lender's judge is left behind: it was fitted to the lender's head, and would misread this one.
    sizes = {field.name: getattr(theirs, field.name) for field in msgspec.structs.fields(FinderConfig)}
    joined = FinderModel(FinderConfig(**sizes | msgspec.structs.asdict(model.config)), model.pretrained)
    finder = {name: value for name, value in lender.trained_state().items() if name.startswith("finder.")}
    joined.load_trained_state(finder | model.trained_state())
    return Borrowed(joined, record)
