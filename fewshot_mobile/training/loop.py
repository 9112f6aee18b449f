"""The one training loop: draw episodes, step, validate, keep the best model, and checkpoint."""

import datetime
import logging
import math
import random
import statistics
import time
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import torch

from fewshot_mobile.runtime.results import Report
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.training.checkpoint import Run
from fewshot_mobile.training.metrics import MetricsLog
from fewshot_mobile.training.optimiser import set_learning_rate
from fewshot_mobile.training.rematch import Comparison, Rematch
from fewshot_mobile.training.starting import shareable
from fewshot_mobile.training.trainer import Trainer
from fewshot_mobile.training.workers import Workers

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 20.0
CHECKPOINT_SHARE = 0.02
"""Checkpoints come so often, unless writing them would then take more than that share of the run."""
GRADIENT_NORM = 2.0
VALIDATION_SHARE = 0.15
"""Of a run's minutes, at most."""
STEPS_TIMED = 20
"""The pace is that of so many of the latest steps, since the first fill the caches."""


class Loop:
    def __init__(self, run: Run, trainer: Trainer, folder: Path, workers: Workers, rematch: Rematch | None) -> None:
        self._run = run
        self._rematch = rematch
        self._rematch_seconds = 0.0
        self._episode_seconds: deque[float] = deque(maxlen=STEPS_TIMED)
        self._trainer = trainer
        self._folder = folder
        self._workers = workers
        self._settings = run.position.recipe.training
        self._metrics = MetricsLog(folder, run.position.log_bytes, run.position.episodes) if workers.leads else None
        self._began = time.monotonic() - run.position.seconds
        self._next_checkpoint = 0.0
        self._parameters = [parameter for group in run.optimiser.param_groups for parameter in group["params"]]
        self._gradients = [torch.zeros_like(parameter) for parameter in self._parameters]
        for parameter, gradient in zip(self._parameters, self._gradients, strict=True):
            parameter.grad = gradient

    def train(self, report: Report, has_new_budget: bool) -> None:
        """Leaves the best model in the folder."""
        position = self._run.position
        loss = None
        if self._metrics:
            report("validating", 0)
            self._fit_validation(has_new_budget)
            self._rematch_seconds = self._rematch.expected_seconds() if self._rematch else 0
        while True:
            # The leader's clock decides, so that all processes take the same steps.
            progress = self._workers.from_leader(self._progress())
            if self._metrics:
                if progress >= min(position.validations / self._settings.validations, 1):
                    self._tell(report, "validating", self._seconds_left())
                    self._validate(self._metrics, progress)
                if progress >= 1 or self._seconds() >= self._next_checkpoint:
                    self._checkpoint(self._metrics)
            if progress >= 1:
                break
            step_loss = self._step(progress)
            loss = step_loss if loss is None else loss + (step_loss - loss) / min(position.episodes, 30)
            self._tell(report, f"episode {position.episodes}, loss {loss:.3g}", self._seconds_left())
        if self._metrics:
            self._metrics.close()
            self._tell(report, "finishing", self._seconds_left())
            self._finish(report)

    def compare(self, report: Report) -> list[Comparison] | None:
        """The saved model's answers and its start's. None if it is its start, unchanged."""
        assert self._rematch is not None
        result = self._trainer.result
        return None if self._rematch.is_start(result) else self._rematch.compare(result, self._closing(report))

    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def _progress(self) -> float:
        """Through the episodes. With `minutes`, they end in time for all that follows them."""
        position = self._run.position
        shares = []
        if episodes := self._settings.most_episodes:
            shares.append(position.episodes / episodes)
        if self._settings.minutes and position.episodes:
            finishing = self._trainer.finishing_cost * position.validation_seconds + self._rematch_seconds
            for_episodes = 60 * self._settings.minutes - finishing
            shares.append(self._seconds() / for_episodes if for_episodes > 0 else 1)
        return max(shares, default=0)

    def _seconds_left(self) -> float | None:
        """Of the whole run, with its validations, finishing and comparing. None until a step has been timed."""
        position = self._run.position
        settings = self._settings
        if not self._episode_seconds:
            return None
        validations = max(settings.validations + 1 - position.validations, 0) + self._trainer.finishing_cost - 1
        closing = validations * position.validation_seconds + self._rematch_seconds
        estimates = []
        if episodes := settings.most_episodes:
            estimates.append(closing + (episodes - position.episodes) * statistics.fmean(self._episode_seconds))
        if settings.minutes:
            estimates.append(max(60 * settings.minutes - self._seconds(), self._rematch_seconds))
        return min(estimates)

    def _tell(self, report: Report, line: str, left: float | None) -> None:
        if left is None:
            report(line, 0)
        else:
            share = self._seconds() / (self._seconds() + left)
            report(f"{line}, {datetime.timedelta(seconds=round(left))} left", share)

    def _closing(self, report: Report) -> Report:
        """Turns a share of the rematch into the time left."""
        return lambda line, share: self._tell(report, line, (1 - share) * self._rematch_seconds)

    def _fit_validation(self, has_new_budget: bool) -> None:
        """Its size is chosen once for a budget, so that all of a run's validations compare."""
        position = self._run.position
        before = position.validation_episodes or self._settings.validation_episodes
        size = self._affordable_validation() if has_new_budget else before
        position.validation_episodes = self._trainer.validation_episodes = size
        if position.best and size != before:
            latest = self._run.model.trained_state()
            self._run.model.load_trained_state(self._run.best_state)
            position.best = self._trainer.validate()
            self._run.model.load_trained_state(latest)

    def _affordable_validation(self) -> int:
        """In episodes. All of a run's validations together have about as many as its training, at most."""
        trainer = self._trainer
        settings = self._settings
        sizes = [settings.validation_episodes]
        if settings.most_episodes:
            sizes.append(math.ceil(settings.most_episodes / settings.validations))
        if settings.minutes and trainer.validates_on_episodes:
            trainer.validation_episodes = 1
            began = time.perf_counter()
            trainer.validate()
            each = (time.perf_counter() - began) * (settings.validations + trainer.finishing_cost)
            sizes.append(max(int(VALIDATION_SHARE * 60 * settings.minutes / each), 1))
        return min(sizes)

    def _step(self, progress: float) -> float:
        run = self._run
        settings = self._settings
        workers = self._workers
        first = run.position.episodes
        last = run.position.episodes + (settings.episodes_per_step or workers.count)
        numbers = range(first, min(last, settings.most_episodes or last))
        began = self._seconds()
        for gradient in self._gradients:
            gradient.zero_()
        mine = numbers[workers.rank :: workers.count]
        records = workers.gather([self._backward(number, len(numbers), progress) for number in mine])
        workers.add_up(self._gradients)
        workers.average(run.model.running_moments())
        if not torch.nn.utils.clip_grad_norm_(self._parameters, GRADIENT_NORM).isfinite():
            raise FsmError(f"training diverged at episode {first + 1}; lower training.learning_rate and train again")
        set_learning_rate(run.optimiser, settings, progress)
        run.optimiser.step()
        run.position.episodes = numbers.stop
        self._episode_seconds.append((self._seconds() - began) / len(numbers))
        if self._metrics:
            for number, name, figures in sorted(records):
                self._metrics.write("train", episodes=number + 1, set=name, **figures)
        return sum(figures["loss"] for _, _, figures in records) / len(records)

    def _backward(self, number: int, episodes_in_step: int, progress: float) -> tuple[int, str, Mapping[str, float]]:
        # Dropout and sampling then depend on the episode alone, whichever process takes it and whenever.
        torch.manual_seed(random.Random(f"{self._settings.seed} {number} noise").getrandbits(62))
        step = self._trainer.step(number, progress)
        torch.autograd.backward(step.objective / episodes_in_step)
        return number, step.set, {name: float(f"{value:.5g}") for name, value in step.figures.items()}

    def _validate(self, metrics: MetricsLog, progress: float) -> None:
        run = self._run
        position = self._run.position
        began = self._seconds()
        result = self._trainer.validate()
        cost = 1 if position.validations else self._trainer.first_validation_cost
        position.validation_seconds = (self._seconds() - began) / cost
        position.validations = int(progress * self._settings.validations) + 1
        metrics.write("validation", episodes=position.episodes, **msgspec.to_builtins(result))
        metrics.draw()
        is_best = position.best is None or result.loss < position.best.loss
        log.info("Validation after %d episodes: %s%s", position.episodes, result, ", the best so far" * is_best)
        if is_best:
            position.best = result
            position.best_episodes = position.episodes
            run.best_state = run.model.trained_state()
        self._checkpoint(metrics)

    def _checkpoint(self, metrics: MetricsLog) -> None:
        began = self._run.position.seconds = self._seconds()
        self._run.position.log_bytes = metrics.size
        self._run.save(self._folder)
        self._next_checkpoint = began + max(CHECKPOINT_SECONDS, (self._seconds() - began) / CHECKPOINT_SHARE)

    def _finish(self, report: Report) -> None:
        position = self._run.position
        trainer = self._trainer
        recipe = position.recipe
        if position.origin:
            recipe = shareable(recipe, position.origin)
            self._run.model.config = recipe.model
        self._run.model.load_trained_state(self._run.best_state)
        trainer.finish()
        training: dict[str, Any] = {
            "recipe": msgspec.to_builtins(recipe),
            "data": self._trainer.data.sizes(),
            "episodes": position.episodes,
            "best_episodes": position.best_episodes,
            "validation": msgspec.to_builtins(position.best),
        }
        if trainer.data.held_out:
            training["held_out"] = msgspec.to_builtins(trainer.data.held_out)
        if trainer.keeps_rule and self._rematch and not self._rematch.is_start(trainer.result):
            excess = self._rematch.excess_boldness(trainer.result, self._closing(report))
            trainer.lower_matches(excess)
            training["matches_lowered"] = round(excess, 3)
        if position.origin:
            training["start"] = position.origin.training
        self._trainer.save(self._folder, training)
