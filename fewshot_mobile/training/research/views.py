"""Trains a view generator. An episode holds several objects, each of which is a task of its own."""

import statistics

import torch

from fewshot_mobile.models.research.config import ViewsConfig
from fewshot_mobile.models.research.reconstruction import reconstruct, views_of
from fewshot_mobile.models.research.views import SIDE, ViewGenerator
from fewshot_mobile.training.recipe import Recipe
from fewshot_mobile.training.research.new_objects import Changes
from fewshot_mobile.training.sources import TrainingData, Weighted
from fewshot_mobile.training.trainer import Step, Trainer, Validation


class ViewsTrainer(Trainer):
    model: ViewGenerator

    def __init__(self, recipe: Recipe, config: ViewsConfig, data: TrainingData, device: torch.device) -> None:
        super().__init__(recipe, data)
        self.model = ViewGenerator(config).to(device)

    def step(self, number: int, progress: float) -> Step:
        model = self.model
        config = self.model.config
        name, episode = self.data.episode(self.recipe.training.seed, number)
        context = views_of(episode.context, episode.context_labels, model.device)
        targets = views_of(episode.targets, episode.target_labels, model.device)
        if self.recipe.training.augment:
            changes = Changes.drawn(max(episode.context_labels) + 1, model.device)
            context = changes.applied(context)
            targets = changes.applied(targets)
        if config.method == "cvae":  # It has no tasks: each view is encoded and decoded on its own.
            context = targets = targets._replace(objects=torch.arange(len(targets.objects), device=model.device))
        with torch.autocast(model.device.type, torch.bfloat16, enabled=self.in_bfloat16):
            posterior = model.posterior(*context)
            codes = posterior.sample(torch.randn(posterior.mean.shape).to(model.device))
            images = model.generate(codes[targets.objects], targets.degrees)
        error = (images - targets.images).square().mean()
        objective = error / (2 * config.pixel_noise**2)  # The Gaussian's negative log-likelihood, for each pixel.
        if config.method == "cvae":
            objective = objective + posterior.divergence().sum(1).mean() / SIDE**2
        return Step(name, objective, {"loss": float(error.detach())})

    def validate(self) -> Validation:
        return Validation.over(self.data.validation, [(self._error(source), None) for source in self.data.validation])

    def _error(self, source: Weighted) -> float:
        errors = []
        for episode in source.episodes(self.recipe.episode, self.validation_episodes):
            context = views_of(episode.context, episode.context_labels, self.model.device)
            targets = views_of(episode.targets, episode.target_labels, self.model.device)
            images = reconstruct(self.model, context, targets.degrees, targets.objects)
            errors.append(float((images - targets.images).square().mean()))
        return statistics.fmean(errors)
