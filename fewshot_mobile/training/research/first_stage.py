"""Pretrains a backbone by ordinary classification over all the training classes (thesis, 4.3 and B.2.1)."""

import random
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from fewshot_mobile.data.imageset import Photo
from fewshot_mobile.data.pixels import pixels_of
from fewshot_mobile.models.research.config import BackboneConfig
from fewshot_mobile.models.research.first_stage import FirstStage
from fewshot_mobile.models.research.heads import Context, PrototypeHead
from fewshot_mobile.training.recipe import Recipe
from fewshot_mobile.training.research.augmentation import augmented
from fewshot_mobile.training.sources import TrainingData, Weighted
from fewshot_mobile.training.trainer import Step, Trainer, Validation


class FirstStageTrainer(Trainer):
    """An episode is a batch of `batch_photos`. Validation is few-shot, by prototypes of the held-out classes."""

    model: FirstStage

    def __init__(self, recipe: Recipe, config: BackboneConfig, data: TrainingData, device: torch.device) -> None:
        super().__init__(recipe, data)
        self._size = config.size
        self._classes = [each for sampler in data.samplers for each in sampler.images.classes]
        self._weights = [
            weight / len(sampler.images.classes)
            for sampler, weight in zip(data.samplers, data.weights, strict=True)
            for _ in sampler.images.classes
        ]
        self.model = FirstStage(config, len(self._classes)).to(device)

    def step(self, number: int, progress: float) -> Step:
        model = self.model.train()
        settings = self.recipe.training
        rng = random.Random(f"{settings.seed} {number}")
        drawn = rng.choices(range(len(self._classes)), self._weights, k=settings.batch_photos)
        pixels = self._pixels([rng.choice(rng.choice(self._classes[label].recordings)) for label in drawn])
        if settings.augment:
            pixels = augmented(pixels)
        with torch.autocast(model.device.type, torch.bfloat16, enabled=self.in_bfloat16):
            logits = model.output(model.features(pixels)).float()
            labels = torch.tensor(drawn, device=model.device)
        loss = functional.cross_entropy(logits, labels)
        figures = {"loss": float(loss.detach()), "accuracy": float((logits.argmax(1) == labels).float().mean())}
        return Step("all", loss, figures)

    def validate(self) -> Validation:
        self.model.eval()
        return Validation.over(self.data.validation, [self._score(source) for source in self.data.validation])

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        """The folder is a backbone's, and not a model's."""
        self.model.as_backbone().save(folder)

    def _pixels(self, photos: Sequence[Photo]) -> Tensor:
        return torch.from_numpy(pixels_of(photos, self._size)).to(self.model.device)

    @torch.no_grad()
    def _score(self, source: Weighted) -> tuple[float, float]:
        """The loss is the error rate, since the features' scale says nothing of their worth."""
        head = PrototypeHead()
        accuracies = []
        for episode in source.episodes(self.recipe.episode, self.validation_episodes):
            context, targets = (
                self.model.features(self._pixels(each)).cpu() for each in (episode.context, episode.targets)
            )
            logits = head.logits(head.fit(Context.of(context, torch.tensor(episode.context_labels))), targets)
            accuracies.append(float((logits.argmax(1) == torch.tensor(episode.target_labels)).float().mean()))
        return 1 - statistics.fmean(accuracies), statistics.fmean(accuracies)
