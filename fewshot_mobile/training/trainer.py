"""What the loop asks of a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from fewshot_mobile.models.base import Model
from fewshot_mobile.models.store import save_model
from fewshot_mobile.runtime.results import Progress
from fewshot_mobile.training.recipe import Recipe
from fewshot_mobile.training.sources import TrainingData, Weighted


@dataclass(frozen=True)
class Step:
    """One episode's objective, to be minimised, and its figures for the log. `loss` is always among them."""

    set: str
    objective: Tensor
    figures: Mapping[str, float]


@dataclass(frozen=True)
class Validation:
    loss: float
    accuracy: float | None
    sets: dict[str, float] = field(default_factory=dict)
    """Each set's accuracy, or its loss where there is none."""

    @staticmethod
    def over(sources: Sequence[Weighted], results: Sequence[tuple[float, float | None]]) -> "Validation":
        """Means by the sets' weights, of each one's loss and accuracy."""
        shares = [each.weight / sum(one.weight for one in sources) for each in sources]
        losses = [loss for loss, _ in results]
        accuracies = [each for _, each in results if each is not None]

        def mean(values: Sequence[float]) -> float:
            return sum(share * value for share, value in zip(shares, values, strict=True))

        sets = {each.images.name: round(value, 4) for each, value in zip(sources, accuracies or losses, strict=True)}
        return Validation(mean(losses), mean(accuracies) if accuracies else None, sets)

    def __str__(self) -> str:
        return f"loss {self.loss:.3g}" + ("" if self.accuracy is None else f", accuracy {100 * self.accuracy:.1f}%")


class Trainer(ABC):
    """It is built as `Kind(recipe, config, data, device)`, and makes its own model."""

    model: Model
    step_sizes: Mapping[str, float] = {}
    """Multiples of the recipe's learning rate, by patterns of parameters' names."""
    finishing_cost = 1.0
    """Of the last validation and `finish`, in validations."""
    first_validation_cost = 1.0
    """In later validations. It is more if the first fills a cache."""
    validates_on_episodes = True
    keeps_rule = False
    """Whether its result has its start's "none of these" rule, and so `lower_matches` may be called."""
    inherited: Collection[str] = ()
    """The names of the weights that came from the recipe's `start`, and that `prepare` must not replace."""
    start_folder: Path | None = None

    def __init__(self, recipe: Recipe, data: TrainingData) -> None:
        self.recipe = recipe
        self.data = data
        self.validation_episodes = recipe.training.validation_episodes

    @property
    def thoroughness(self) -> float:
        """The share of their full size that validation and calibration have in this run."""
        return self.validation_episodes / self.recipe.training.validation_episodes

    @property
    def result(self) -> Model:
        """What is saved, once `finish` has been called."""
        return self.model

    @property
    def in_bfloat16(self) -> bool:
        on_new_gpu = self.model.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return self.recipe.training.precision == "bfloat16" or (self.recipe.training.precision == "auto" and on_new_gpu)

    def prepare(self, progress: Progress) -> None:  # noqa: B027
        """Called before the first step of a new run."""

    @abstractmethod
    def step(self, number: int, progress: float) -> Step:
        """Episode `number`, at the share `progress` of the run."""

    @abstractmethod
    def validate(self) -> Validation: ...

    def finish(self) -> None:  # noqa: B027
        """Called with the best weights in place."""

    def lower_matches(self, log_odds: float) -> None:
        """Makes the result's "none of these" rule stricter."""
        raise NotImplementedError

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        save_model(self.model, folder, folder.resolve().name, self.recipe.licence, training)
