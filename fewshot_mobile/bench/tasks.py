"""The tasks that every method is given."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from fewshot_mobile.bench.method import Photos, Predictor
from fewshot_mobile.data.episodes import Episode, EpisodeShape
from fewshot_mobile.data.imageset import ImageSet, Photo
from fewshot_mobile.evaluation.conditions import CONDITIONS, altered
from fewshot_mobile.evaluation.episodic import draw_episodes
from fewshot_mobile.models.finder.model import FinderModel
from fewshot_mobile.models.focus.model import FocusModel
from fewshot_mobile.runtime.photos.copies import SHORT_SIDE
from fewshot_mobile.runtime.photos.images import prepare
from fewshot_mobile.runtime.photos.levelling import levelled_pixels


@dataclass(frozen=True)
class Task:
    photos: Photos
    labels: Sequence[int]
    asked: Photos
    answers: Sequence[int]
    altered: Photos | None
    """The asked photos again: turned, far, shaken and dim in turn."""

    def accuracies(self, predictor: Predictor) -> list[float]:
        """On the asked photos, and then on the altered ones if there are any."""
        return [100 * float(np.mean(each.argmax(1) == self.answers)) for each in self._answered(predictor)]

    def brier_score(self, predictor: Predictor) -> float:
        """Lower is better. It follows accuracy, and can still tell methods apart on a few photos."""
        probabilities = np.nan_to_num(self._answered(predictor), nan=1)
        return float(np.square(probabilities - np.eye(probabilities.shape[2])[list(self.answers)]).sum(2).mean())

    def _answered(self, predictor: Predictor) -> list[np.ndarray]:
        return [predictor(each) for each in (self.asked, self.altered) if each]


@dataclass(frozen=True)
class Tasks:
    """A task's photos are decoded when it is reached, since a long run's would not fit in memory."""

    episodes: Sequence[Episode]
    model: FocusModel
    rooms: Sequence[Photo]
    """What a far photo lies on. With none, no photo is altered."""

    def __len__(self) -> int:
        return len(self.episodes)

    def __iter__(self) -> Iterator[Task]:
        return map(self.open, range(len(self)))

    def open(self, number: int) -> Task:
        episode = self.episodes[number]
        taught, asked = ([photo.open(SHORT_SIDE) for photo in part] for part in (episode.context, episode.targets))
        return Task(
            photos=self._photos(taught),
            labels=episode.context_labels,
            asked=self._photos(asked),
            answers=episode.target_labels,
            altered=self._photos(self._altered(asked, number)) if self.rooms else None,
        )

    def _altered(self, images: Sequence[Image.Image], number: int) -> list[Image.Image]:
        rng = random.Random(number)
        return [
            altered(image, CONDITIONS[place % len(CONDITIONS)], self.rooms, rng)
            for place, image in enumerate(images, number)
        ]

    def _photos(self, images: Sequence[Image.Image]) -> Photos:
        """Where the model brightens dim photos, its rivals get them brightened too."""
        pixels = [prepare(image, self.model.config.size) for image in images]
        is_levelled = isinstance(self.model, FinderModel)
        return Photos(images, np.stack([levelled_pixels(each) if is_levelled else each for each in pixels]))


def episodes_in_turn(sets: Sequence[ImageSet], objects: int, shots: int, asked: int, count: int) -> list[Episode]:
    """`count` from each set. The sets take turns, so a larger count only adds episodes at the end."""
    shape = EpisodeShape((objects, objects), (shots, shots), asked)
    turns = zip(*(draw_episodes(images, shape, count, seed=0) for images in sets), strict=True)
    return [episode for turn in turns for episode in turn]
