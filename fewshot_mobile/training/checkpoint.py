"""All that a run needs to go on after a kill, in one safetensors file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor

from fewshot_mobile.models.base import Model
from fewshot_mobile.models.registry import as_saved
from fewshot_mobile.models.store import write_whole
from fewshot_mobile.support.documents import parse_document
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.training.recipe import Recipe
from fewshot_mobile.training.trainer import Validation

CHECKPOINT_NAME = "checkpoint.safetensors"
FORMAT = 1


class Origin(msgspec.Struct, frozen=True):
    """The model that a run started from."""

    folder: str
    backbone: str | None
    """What that model calls it."""
    training: dict[str, Any] = {}
    """That model's record of its own training."""


class Position(msgspec.Struct, kw_only=True):
    """How far a run has come."""

    kind: str = "fsm-checkpoint"
    format: int = FORMAT
    recipe: Recipe
    sets_folder: str
    origin: Origin | None = None
    episodes: int = 0
    seconds: float = 0.0
    log_bytes: int = 0
    validations: int = 0
    validation_seconds: float = 0.0
    validation_episodes: int | None = None
    """Fewer than the recipe's, where those would not fit in its minutes."""
    best: Validation | None = None
    best_episodes: int = 0


@dataclass
class Run:
    model: Model
    optimiser: torch.optim.Optimizer
    position: Position
    best_state: dict[str, Tensor]

    def save(self, folder: Path) -> None:
        tensors = {f"model/{name}": value for name, value in self.model.trained_state().items()}
        tensors |= {f"best/{name}": value for name, value in self.best_state.items()}
        for number, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"adam {number}/{name}": value.cpu().contiguous() for name, value in moments.items()}
        write_whole(folder / CHECKPOINT_NAME, save(tensors, {"position": msgspec.json.encode(self.position).decode()}))

    def restore(self, folder: Path) -> None:
        groups: dict[str, dict[str, Tensor]] = {}
        # Not `load_file`, whose tensors keep the file mapped: Windows would then refuse to replace it.
        for key, value in load((folder / CHECKPOINT_NAME).read_bytes()).items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = value
        self.model.load_trained_state(groups.pop("model"))
        self.best_state = groups.pop("best", {})
        moments = {int(group.removeprefix("adam ")): values for group, values in groups.items()}
        for number, values in moments.items():  # The fused optimiser needs them laid out as their parameter is.
            like = self.optimiser.param_groups[number]["params"][0]
            values |= {name: torch.empty_like(like).copy_(value) for name, value in values.items() if value.ndim == 4}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})


def read_position(folder: Path) -> Position | None:
    path = folder / CHECKPOINT_NAME
    if not path.exists():
        return None
    try:
        with safe_open(path, "pt") as file:
            text = (file.metadata() or {}).get("position", "")
        document = parse_document(text.encode(), "fsm-checkpoint", FORMAT, path)
        if isinstance(recipe := document.get("recipe"), dict):
            document["recipe"] = as_saved(recipe)
        return msgspec.convert(document, Position)
    except (SafetensorError, ValueError, msgspec.ValidationError) as error:
        raise FsmError(f"{path} is damaged ({error}); train again with another --out") from None
