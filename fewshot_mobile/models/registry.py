"""The kinds of model. This is the one place that goes from a recipe's `model.kind` to a model and its trainer."""

import functools
import operator
import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fewshot_mobile.models.config import ModelConfig
from fewshot_mobile.models.finder.config import FinderConfig
from fewshot_mobile.models.focus.config import FocusConfig
from fewshot_mobile.models.namer.config import NamerConfig
from fewshot_mobile.models.research.config import BackboneConfig, ResearchConfig, ViewsConfig


@dataclass(frozen=True)
class Kind:
    """Classes are given by name, so that torch is loaded only once a recipe has been checked."""

    model: str | None
    """A `Model` under `fewshot_mobile.models`. None where training leaves no model's folder."""
    trainer: str
    """A `Trainer` under `fewshot_mobile.training`."""

    def model_class(self) -> Any:
        return pkgutil.resolve_name(f"fewshot_mobile.models.{self.model}")

    def trainer_class(self) -> Any:
        return pkgutil.resolve_name(f"fewshot_mobile.training.{self.trainer}")


KINDS: dict[type[ModelConfig], Kind] = {
    FocusConfig: Kind("focus.model:FocusModel", "focus.trainer:FocusTrainer"),
    FinderConfig: Kind("finder.model:FinderModel", "finder.trainer:FinderTrainer"),
    NamerConfig: Kind("namer.model:NamerModel", "namer.trainer:NamerTrainer"),
    ResearchConfig: Kind("research.classifier:ResearchClassifier", "research.classifier:ResearchTrainer"),
    ViewsConfig: Kind("research.views:ViewGenerator", "research.views:ViewsTrainer"),
    BackboneConfig: Kind(None, "research.first_stage:FirstStageTrainer"),
}
DEFAULT_CONFIG = FocusConfig()

if TYPE_CHECKING:
    RecipeConfig = ModelConfig
    StoredConfig = ModelConfig
else:  # msgspec picks a member of a union by its tag.
    RecipeConfig = functools.reduce(operator.or_, KINDS)
    StoredConfig = functools.reduce(operator.or_, (config for config, kind in KINDS.items() if kind.model))


def kind_of(config: ModelConfig) -> Kind:
    return KINDS[type(config)]


def with_kind(tables: dict[str, Any]) -> dict[str, Any]:
    """`tables`, in which a `model` table that names no kind is the product's."""
    model = tables.get("model")
    if not isinstance(model, dict):
        return tables
    return tables | {"model": {"kind": DEFAULT_CONFIG.kind} | model}


def as_saved(tables: dict[str, Any]) -> dict[str, Any]:
    """As `with_kind`, for tables that a run saved. A field that came later gets the value that held before it."""
    tables = with_kind(tables)
    if isinstance(model := tables.get("model"), dict):
        for config in KINDS:
            if config.__struct_config__.tag == model["kind"]:
                return tables | {"model": {**config.values_before_saved, **model}}
    return tables
