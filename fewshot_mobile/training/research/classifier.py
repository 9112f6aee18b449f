"""Trains a research classifier."""

import statistics
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from fewshot_mobile.data.episodes import Episode
from fewshot_mobile.models.learners import PhotoLearner
from fewshot_mobile.models.research.classifier import ResearchClassifier
from fewshot_mobile.models.research.config import ResearchConfig
from fewshot_mobile.models.research.posteriors import PosteriorHead
from fewshot_mobile.training.logistic import logistic_regression
from fewshot_mobile.training.recipe import Recipe
from fewshot_mobile.training.research.augmentation import augmented
from fewshot_mobile.training.research.ml_pip import posterior_objective
from fewshot_mobile.training.sources import TrainingData, Weighted
from fewshot_mobile.training.trainer import Step, Trainer, Validation

STRANGERS = 10


class ResearchTrainer(Trainer):
    model: ResearchClassifier
    finishing_cost = 2.5

    def __init__(self, recipe: Recipe, config: ResearchConfig, data: TrainingData, device: torch.device) -> None:
        super().__init__(recipe, data)
        self.model = ResearchClassifier(config).to(device)
        self._learner = PhotoLearner(self.model)

    def step(self, number: int, progress: float) -> Step:
        model = self.model.train()
        settings = self.recipe.training
        learner = self._learner
        name, episode = self.data.episode(settings.seed, number)
        labels = learner.labels(episode.target_labels)
        context = learner.read(episode.context)
        targets = learner.read(episode.targets)
        if settings.augment:
            context = augmented(context)
            targets = augmented(targets)
        with torch.autocast(model.device.type, torch.bfloat16, enabled=self.in_bfloat16):
            adaptation = model.adapt(context, learner.labels(episode.context_labels))
            features = model.target_features(adaptation, targets)
        logits = model.logits(adaptation, features)
        objective = functional.cross_entropy(logits, labels)
        figures = {"loss": float(objective.detach()), "accuracy": float((logits.argmax(1) == labels).float().mean())}
        if isinstance(model.head, PosteriorHead):
            objective, more = posterior_objective(
                model.head, adaptation, features, labels, logits, self.recipe.objective, progress
            )
            figures |= more
        return Step(name, objective + settings.film_decay * model.penalty(), figures)

    def validate(self) -> Validation:
        self.model.eval()
        return Validation.over(self.data.validation, [self._score(source) for source in self.data.validation])

    @torch.no_grad()
    def finish(self) -> None:
        """Fits `match` to the distances of right answers and of strangers, and sets it to the recipe's false alarms."""
        model = self.model.eval()
        learner = self._learner
        known = list[Tensor]()
        strangers = list[Tensor]()
        for episode in (each for source in self.data.validation for each in self._episodes(source, STRANGERS)):
            adaptation = learner.adapt(episode.context, episode.context_labels)
            count = len(episode.targets)
            features = model.target_features(adaptation, learner.read([*episode.targets, *episode.strangers]))
            best = model.logits(adaptation, features).argmax(1)
            distances = model.distances(adaptation, features)[range(len(best)), best].cpu().double()
            known.append(distances[:count][best[:count].cpu() == torch.tensor(episode.target_labels)])
            strangers.append(distances[count:])
        near = torch.cat(known)
        far = torch.cat(strangers)
        if len(near) and len(far):
            evidence = functional.pad(torch.cat([near, far])[:, None], (1, 0), value=1)
            wanted = torch.cat([torch.ones_like(near), torch.zeros_like(far)])
            slope = logistic_regression(evidence, wanted, torch.ones_like(wanted))[1].clamp_max(-1)
            model.rule.copy_(torch.stack([-slope * far.quantile(self.recipe.training.false_alarms), slope]))

    def _episodes(self, source: Weighted, strangers: int = 0) -> Sequence[Episode]:
        return source.episodes(self.recipe.episode, self.validation_episodes, strangers)

    def _score(self, source: Weighted) -> tuple[float, float]:
        learner = self._learner
        losses = []
        accuracies = []
        for episode in self._episodes(source):
            logits = learner.predict(learner.adapt(episode.context, episode.context_labels), episode.targets).logits
            labels = torch.tensor(episode.target_labels)
            losses.append(float(functional.cross_entropy(logits, labels)))
            accuracies.append(float((logits.argmax(1) == labels).float().mean()))
        return statistics.fmean(losses), statistics.fmean(accuracies)
