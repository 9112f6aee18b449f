"""Trains a judge, and leaves alone the head and the finder whose evidence it weighs."""

import functools
import random

import torch
from torch import Tensor
from torch.nn import functional

from fewshot_mobile.data.episodes import Sampler
from fewshot_mobile.models.namer.config import NamerConfig
from fewshot_mobile.models.namer.judge import Judge
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.support.disk_cache import DiskCache
from fewshot_mobile.support.user_folders import cache_folder
from fewshot_mobile.training.namer.calibration import calibrate
from fewshot_mobile.training.namer.trials import NOT_TAUGHT, Cases, Trials
from fewshot_mobile.training.recipe import Recipe
from fewshot_mobile.training.sources import TrainingData
from fewshot_mobile.training.trainer import Step, Trainer, Validation

TRIALS_AN_EPISODE = 8
DECAY = 2e-3
"""The few weights see many photos but few tasks, so they could learn each task by heart."""
STRANGER_WEIGHT = 3.0
"""Names are given where few strangers pass, so the order of the likeliest strangers matters most."""


class NamerTrainer(Trainer):
    model: NamerModel
    first_validation_cost = 3.0

    def __init__(self, recipe: Recipe, config: NamerConfig, data: TrainingData, device: torch.device) -> None:
        super().__init__(recipe, data)
        self.model = NamerModel(config).to(device).requires_grad_(False)
        self.model.judge.requires_grad_(True)
        self._first = [parameter.detach().clone() for parameter in self.model.judge.parameters()]
        self._training_cases = functools.cache(self._run_training_trial)
        self._validation_cases = functools.cache(self._run_validation_trial)

    @functools.cached_property
    def _trials(self) -> Trials:
        """Made on first use, once the start model's weights are in place."""
        disk = DiskCache(cache_folder() / "trials", round(self.recipe.training.cache_gb * (1 << 30)))
        return Trials(self.model, self.data.backdrops, self.data.empty_rooms, disk, self.in_bfloat16)

    def step(self, number: int, progress: float) -> Step:
        settings = self.recipe.training
        rng = random.Random(f"{settings.seed} {number} trials")
        chosen = rng.sample(range(settings.trials), min(TRIALS_AN_EPISODE, settings.trials))
        loss, accuracy = _outcome(self.model.judge, Cases.joined([self._training_cases(each) for each in chosen]))
        pairs = zip(self.model.judge.parameters(), self._first, strict=True)
        penalty = DECAY * sum((now - first).square().sum() for now, first in pairs)
        return Step("trials", loss + penalty, {"loss": float(loss.detach()), "accuracy": accuracy})

    @torch.no_grad()
    def validate(self) -> Validation:
        outcomes = [_outcome(self.model.judge, cases) for cases in self._held_out()]
        return Validation.over(self.data.validation, [(float(loss), accuracy) for loss, accuracy in outcomes])

    def finish(self) -> None:
        weights = [source.weight for source in self.data.validation]
        calibrate(self.model.judge, self._held_out(), weights, self.recipe.training.false_alarms)

    def _held_out(self) -> list[Cases]:
        """For each validation set. One of a larger weight has more trials."""
        sources = self.data.validation
        usual = sum(source.weight for source in sources) / len(sources)
        counts = [max(round(self.validation_episodes * source.weight / usual), 1) for source in sources]
        return [
            Cases.joined([self._validation_cases(place, number) for number in range(count)])
            for place, count in enumerate(counts)
        ]

    def _run_training_trial(self, number: int) -> Cases:
        seed = self.recipe.training.seed
        _, episode = self.data.episode(seed, number)
        return self._trials(episode, f"{seed} {number}")

    def _run_validation_trial(self, place: int, number: int) -> Cases:
        source = self.data.validation[place]
        seed = f"validation {number}"
        return self._trials(Sampler(source.images, self.recipe.episode, source.grouped).draw(random.Random(seed)), seed)


def _outcome(judge: Judge, cases: Cases) -> tuple[Tensor, float]:
    """The loss of a look, and the share of looks at taught things whose best row is the right one."""
    evidence = cases.evidence.to(judge.slope.device)
    truth = cases.truth.to(evidence.device)
    logits, certainty = judge.uncalibrated(evidence)
    is_it = truth[:, None] == torch.arange(logits.shape[1], device=truth.device)
    choice = -(logits.log_softmax(1) * is_it).sum(1)
    matches = functional.binary_cross_entropy_with_logits(certainty, is_it.float(), reduction="none")
    accuracy = (logits.argmax(1) == truth).sum() / is_it.sum().clamp_min(1)
    weights = torch.where(truth == NOT_TAUGHT, STRANGER_WEIGHT, 1.0)
    return (choice + weights * (matches * evidence[..., 0]).sum(1)).mean(), float(accuracy)
