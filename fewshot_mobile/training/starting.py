"""Starts a run from the weights of a stored model."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
from torch import Tensor

from fewshot_mobile.models.base import Model
from fewshot_mobile.models.config import ModelConfig
from fewshot_mobile.models.finder.config import FinderConfig
from fewshot_mobile.models.store import BACKBONE_FOLDER, ModelRecord, load_model, read_record
from fewshot_mobile.runtime.bundle.model_lookup import find_model
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.training.checkpoint import Origin
from fewshot_mobile.training.recipe import Recipe, overridden


@dataclass(frozen=True)
class Start:
    name: str
    """As the user gave it."""
    folder: Path
    record: ModelRecord

    @cached_property
    def model(self) -> Model:
        """Loaded on first use, so that a fault in the data is found before any backbone is fetched."""
        return load_model(self.folder).model

    @property
    def origin(self) -> Origin:
        return Origin(str(self.folder), self.record.model.pretrained_backbone, self.record.training)

    def shaping(self, recipe: Recipe) -> Recipe:
        """The recipe, with this model's value for each field of `[model]` that the recipe leaves at its default."""
        theirs = self.record.model
        if not (isinstance(theirs, type(recipe.model)) or isinstance(recipe.model, type(theirs))):
            raise FsmError(
                f'a recipe of the kind "{recipe.model.kind}" cannot start from {self.name}, '
                f'whose kind is "{theirs.kind}"; choose a recipe or a model of the other\'s kind'
            )
        if recipe.model.needs_finder and not isinstance(theirs, FinderConfig):
            raise FsmError(f"{self.name} has no finder; give it one first, with `fsm train finder --from {self.name}`")
        if (self.folder / BACKBONE_FOLDER).is_dir():
            theirs = msgspec.structs.replace(theirs, backbone=str(self.folder / BACKBONE_FOLDER))
        try:
            return shaped_like(recipe, theirs)
        except FsmError:
            raise self._mismatch() from None

    def hand_over(self, model: Model) -> list[str]:
        """Copies the weights that both models have, and gives their names."""
        ours = model.trained_state()
        theirs = self.model.trained_state()
        for part in self.model.optional_parts:
            if _shapes(ours, part) != _shapes(theirs, part):
                theirs = {name: value for name, value in theirs.items() if not name.startswith(part)}
        shared = [name for name in ours if name in theirs]
        backbones = {each.pretrained and each.pretrained.sha256() for each in (model, self.model)}
        fits = len(shared) == min(len(ours), len(theirs)) and all(ours[n].shape == theirs[n].shape for n in shared)
        if not shared or not fits or len(backbones) > 1:
            raise self._mismatch()
        model.load_trained_state(ours | {name: theirs[name] for name in shared})
        return shared

    def _mismatch(self) -> FsmError:
        return FsmError(
            f"this recipe cannot start from {self.name}, which has another backbone or other parts; "
            "give --from a model that it fits, or leave the recipe's [model] as that model has it"
        )


def open_start(recipe: Recipe) -> Start | None:
    if recipe.start is not None:
        folder = find_model(recipe.start)
        return Start(recipe.start, folder, read_record(folder))
    if recipe.model.needs_start:
        raise FsmError(
            f'a recipe of the kind "{recipe.model.kind}" does not train the parts that name, so it needs a model '
            "that has them; add --from MODEL, such as --from fast"
        )
    return None


def shaped_like(recipe: Recipe, config: ModelConfig) -> Recipe:
    """The recipe, with the value of `config` for each field of `[model]` that it leaves at its default."""
    theirs = msgspec.structs.asdict(config)
    ours = recipe.model
    left = [field.name for field in msgspec.structs.fields(ours) if getattr(ours, field.name) == field.default]
    return overridden(recipe, {"model": {name: theirs[name] for name in left if name in theirs}})


def shareable(recipe: Recipe, origin: Origin) -> Recipe:
    """The recipe as a model's folder records it, which tells nobody where the start model lay."""
    assert recipe.start is not None
    model = recipe.model
    if origin.backbone and model.pretrained_backbone == str(Path(origin.folder, BACKBONE_FOLDER)):
        model = msgspec.structs.replace(model, backbone=_without_folders(origin.backbone))
    return msgspec.structs.replace(recipe, start=_without_folders(recipe.start), model=model)


def _without_folders(name: str) -> str:
    return Path(name).name if Path(name).is_absolute() else name


def _shapes(state: dict[str, Tensor], prefix: str) -> dict[str, tuple[int, ...]]:
    return {name: tuple(value.shape) for name, value in state.items() if name.startswith(prefix)}
