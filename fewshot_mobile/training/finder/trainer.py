"""Trains a finder, and leaves alone the parts that name."""

import random

import torch

from fewshot_mobile.models.finder.config import FinderConfig
from fewshot_mobile.models.finder.model import FinderModel
from fewshot_mobile.runtime.results import Progress
from fewshot_mobile.support.disk_cache import DiskCache
from fewshot_mobile.support.user_folders import cache_folder
from fewshot_mobile.training.finder.calibration import calibrate
from fewshot_mobile.training.finder.labelled_worlds import Worlds
from fewshot_mobile.training.finder.objective import episode
from fewshot_mobile.training.recipe import Recipe, Scenes
from fewshot_mobile.training.sources import TrainingData
from fewshot_mobile.training.trainer import Step, Trainer, Validation

WORLDS_TO_INITIALISE = 12
STEP_SIZES = {
    # The projections start well, and the wide layers have the most room to overfit.
    "*projection.*": 0.3,
    "*.correction.*": 0.5,
    "finder.generator.*": 0.5,
    "*.bar": 0.5,
    "*.log_*": 3.0,
    "*.middle_prior": 3.0,
    "*.focused_share": 3.0,
}


def worlds_at_hand(scenes: Scenes, progress: float) -> range:
    """A window moves evenly from the first worlds to the last."""
    size = min(scenes.window or scenes.worlds, scenes.worlds)
    first = round(progress * (scenes.worlds - size))
    return range(first, first + size)


class FinderTrainer(Trainer):
    model: FinderModel
    step_sizes = STEP_SIZES
    first_validation_cost = 3.0

    def __init__(self, recipe: Recipe, config: FinderConfig, data: TrainingData, device: torch.device) -> None:
        super().__init__(recipe, data)
        assert data.scenes is not None
        self.model = FinderModel(config).to(device).requires_grad_(False)
        self.model.finder.requires_grad_(True)
        disk = DiskCache(cache_folder() / "worlds", round(recipe.training.cache_gb * (1 << 30)))
        self._scenes = data.scenes
        self._worlds = Worlds(self.model, data.scenes.train, recipe.training.seed, disk, self.in_bfloat16)
        self._validation_worlds = Worlds(self.model, data.scenes.validation, 0, disk, self.in_bfloat16)

    def prepare(self, progress: Progress) -> None:
        if any(name.startswith("finder.") for name in self.inherited):
            return
        features = []
        count = min(WORLDS_TO_INITIALISE, self.recipe.scenes.worlds)
        for number in range(count):
            world = self._worlds(number)
            features += [world.lessons.features, world.tiles.features, world.crops.features]
            progress("Preparing", number + 1, count)
        self.model.finder.describer.initialise(torch.cat(features), self.model.trunk.summary_sizes)

    def step(self, number: int, progress: float) -> Step:
        scenes = self.recipe.scenes
        rng = random.Random(f"{self.recipe.training.seed} {number}")
        at_hand = worlds_at_hand(scenes, progress)
        worlds = [self._worlds(each) for each in rng.sample(at_hand, min(scenes.worlds_an_episode, len(at_hand)))]
        outcome = episode(self.model.finder, worlds, rng, scenes.dropout, self.in_bfloat16)
        loss = torch.stack(list(outcome.losses.values())).sum()
        figures = {name: float(value.detach()) for name, value in {"loss": loss, **outcome.losses}.items()}
        return Step("scenes", loss, figures | {"accuracy": outcome.accuracy})

    @torch.no_grad()
    def validate(self) -> Validation:
        """A world at a time: there are few validation classes, so two worlds would often share one."""
        count = self.validation_episodes
        outcomes = [episode(self.model.finder, [self._validation_worlds(n)], random.Random(n)) for n in range(count)]
        loss = sum(float(value) for each in outcomes for value in each.losses.values()) / count
        accuracy = sum(each.accuracy for each in outcomes) / count
        return Validation(loss, accuracy, {"scenes": round(accuracy, 4)})

    def finish(self) -> None:
        false_alarms = self.recipe.training.false_alarms
        calibrate(self.model, self._scenes, self.data.empty_rooms, false_alarms, self.thoroughness)
