"""Trains the product's model."""

import logging
import random
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from fewshot_mobile.models.credits import credits_in
from fewshot_mobile.models.focus.cache import TrunkCache
from fewshot_mobile.models.focus.config import FocusConfig
from fewshot_mobile.models.focus.head import RULE_TERMS
from fewshot_mobile.models.focus.model import FocusModel
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.models.store import save_model
from fewshot_mobile.runtime.bundle.shipped_models import shipped_models
from fewshot_mobile.runtime.results import Progress
from fewshot_mobile.training.focus.borrowing import Borrowed, why_it_cannot_find, with_borrowed_finder
from fewshot_mobile.training.focus.calibration import calibrate
from fewshot_mobile.training.focus.initialise import initialise
from fewshot_mobile.training.focus.objective import Batch, episode_loss
from fewshot_mobile.training.focus.validation import validate
from fewshot_mobile.training.recipe import Recipe, Training
from fewshot_mobile.training.sources import TrainingData, Weighted
from fewshot_mobile.training.trainer import Step, Trainer, Validation

log = logging.getLogger(__name__)

STEP_SIZES = {
    # A few settings on a log scale have far to go. The projections start well, and have the most room to overfit.
    "head.*": 8.0,
    "readout.dials": 8.0,  # The readout's gains.
    "readout.saliency.*": 0.4,
    "readout.*": 0.1,
    "film_generator.shared": 2.0,
}
STEP_SIZES_FROM_A_START = {
    # The projections and the FiLM generator would learn a few thousand photos by heart, so they stay as they are.
    "head.*": 16.0,
    "readout.dials": 16.0,
    "film_generator.shared": 4.0,
    "*": 0.0,
}


class FocusTrainer(Trainer):
    model: FocusModel
    step_sizes: Mapping[str, float] = STEP_SIZES
    finishing_cost = 3.0
    first_validation_cost = 3.0
    validates_on_episodes = False

    def __init__(self, recipe: Recipe, config: FocusConfig, data: TrainingData, device: torch.device) -> None:
        super().__init__(recipe, data)
        self.model = FocusModel(config).to(device)
        self._cache = TrunkCache(self.model, recipe.training.cache_gb)
        self._borrowed: Borrowed | None = None
        self.keeps_rule = recipe.start is not None
        if self.keeps_rule:
            self.step_sizes = STEP_SIZES_FROM_A_START
            self.finishing_cost = 1.0  # It does not calibrate.
        if self.keeps_rule and recipe.training.false_alarms != Training().false_alarms:
            log.warning("training.false_alarms has no effect, since the start's rule is kept; use `fsm calibrate`")

    def prepare(self, progress: Progress) -> None:
        if not self.inherited:
            initialise(self.model, self.data, self._cache, self.recipe.training.seed, progress)

    def step(self, number: int, progress: float) -> Step:
        model = self.model
        settings = self.recipe.training
        name, episode = self.data.episode(settings.seed, number)
        context = Batch(self._cache(episode.context), torch.tensor(episode.context_labels, device=model.device))
        targets = Batch(self._cache(episode.targets), torch.tensor(episode.target_labels, device=model.device))
        rng = random.Random(f"{settings.seed} {number} subset")
        outcome = episode_loss(model, context, targets, settings.gradient_photos, rng, self.in_bfloat16)
        penalty = settings.film_decay * outcome.film[:, : model.trunk.backbone.film_size].square().sum()
        return Step(name, outcome.loss + penalty, {"loss": float(outcome.loss.detach()), "accuracy": outcome.accuracy})

    def validate(self) -> Validation:
        sources = self._pools()
        return Validation.over(sources, [validate(self.model, self._cache, source) for source in sources])

    def finish(self) -> None:
        """A start's rule was set on many kinds of thing. One that is fitted to a single kind names most others."""
        settings = self.recipe.training
        if not self.keeps_rule:
            calibrate(self.model, self._cache, replace(self.data, validation=self._pools()), settings.false_alarms)
        if not self.keeps_rule or settings.box_threshold != Training().box_threshold:
            self.model.head.box_threshold.fill_(settings.box_threshold)
        self._borrowed = with_borrowed_finder(self.model, self.start_folder, shipped_models().values())

    @property
    def result(self) -> FocusModel:
        """With a finder, if its start model or a shipped one has a finder that fits."""
        return self._borrowed.model if self._borrowed else self.model

    @torch.no_grad()
    def lower_matches(self, log_odds: float) -> None:
        model = self.result
        if isinstance(model, NamerModel):
            model.judge.shifts[0] -= log_odds / model.judge.slope
        else:
            model.head.rule[RULE_TERMS.index("match_bias")] -= log_odds

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        if self._borrowed is None:
            super().save(folder, training)
            log.info("%s", why_it_cannot_find(self.model, folder))
            return
        lender = self._borrowed.lender
        credit = {"finder": {"from": lender.name, "licence": lender.licence, "credits": credits_in(lender.training)}}
        save_model(self.result, folder, folder.resolve().name, self.recipe.licence, training | credit)
        log.info("%s can find things too, with the finder of %s.", folder, lender.name)

    def _pools(self) -> list[Weighted]:
        return [source.shrunk(self.thoroughness) for source in self.data.validation]
