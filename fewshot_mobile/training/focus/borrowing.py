"""Gives a focus model the finder of another model. A finder reads only the frozen trunk, so it needs no training.

A judge was fitted to its own model's head. So it is lent only to a model whose training began with that head.
"""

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


def with_borrowed_finder(model: FocusModel, start: Path | None, others: Iterable[Path]) -> Borrowed | None:
    """From the first of these model folders that has a finder on the very same trunk."""
    for folder in (start, *others) if start else others:
        with contextlib.suppress(FsmError):  # A start model that has gone since must not cost the run its result.
            if borrowed := _borrowed_from(folder, model, with_judge=folder == start):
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


def _borrowed_from(folder: Path, model: FocusModel, with_judge: bool) -> Borrowed | None:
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
    kind = type(theirs) if with_judge else FinderConfig
    sizes = {field.name: getattr(theirs, field.name) for field in msgspec.structs.fields(kind)}
    config = kind(**sizes | msgspec.structs.asdict(model.config))
    joined: FinderModel = kind_of(config).model_class()(config, model.pretrained)
    lent = {name: value for name, value in lender.trained_state().items() if name.startswith(joined.optional_parts)}
    joined.load_trained_state(lent | model.trained_state())
    return Borrowed(joined.to(model.device), record)
