"""The photos that a trial asks about: as they were taken, taken in passing, two at once, and empty places."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from PIL import Image

from fewshot_mobile.data.episodes import Episode
from fewshot_mobile.data.imageset import Photo
from fewshot_mobile.data.scenes.in_passing import in_passing, side_by_side
from fewshot_mobile.data.scenes.snapshots import Snapshot, opener_of
from fewshot_mobile.runtime.heads.protocol import NONE
from fewshot_mobile.runtime.photos.copies import SHORT_SIDE

KNOWN = 18
STRANGERS = 12
PAIRS = 2
ROOMS = 1
PLACES = 4
IN_PASSING = 0.45


class Kind(IntEnum):
    AS_TAKEN = 0
    IN_PASSING = 1
    PAIR = 2
    ROOM = 3
    PLACE = 4
    """Where a thing was taught, once it is gone."""


@dataclass(frozen=True)
class Question:
    image: Image.Image
    kind: Kind
    labels: tuple[int, int]
    """What its left half shows, and its right half. They differ only in a pair."""


def questions_of(
    episode: Episode, taught: int, backdrops: Sequence[Photo], rooms: Sequence[Photo], rng: random.Random
) -> list[Question]:
    """Only the first `taught` classes are taught, so any photo of the others is a stranger."""
    targets = list(zip(episode.targets, episode.target_labels, strict=True))
    context = list(zip(episode.context, episode.context_labels, strict=True))
    known = [each for each in targets if each[1] < taught]
    strangers = [each for each in targets + context if each[1] >= taught]
    asked = rng.sample(known, min(KNOWN, len(known))) + rng.sample(strangers, min(STRANGERS, len(strangers)))
    openers = [opener_of(photo, keeps_alpha=False) for photo in backdrops]

    questions = []
    for photo, label in asked:
        image = photo.open(SHORT_SIDE)
        if rng.random() < IN_PASSING:
            questions.append(Question(in_passing(image, openers, rng), Kind.IN_PASSING, (label, label)))
        else:
            questions.append(Question(image, Kind.AS_TAKEN, (label, label)))
    for _ in range(PAIRS):
        photos, (left, right) = zip(*rng.sample(asked, 2), strict=True)
        questions.append(Question(side_by_side(*(each.open(SHORT_SIDE) for each in photos)), Kind.PAIR, (left, right)))
    for photo in rng.sample(rooms, min(ROOMS, len(rooms))):
        questions.append(Question(photo.open(SHORT_SIDE), Kind.ROOM, (NONE, NONE)))
    places = {label: photo for photo, label in context if isinstance(photo, Snapshot) and photo.place is not None}
    taught_at = [photo for label, photo in places.items() if label < taught]
    for snapshot in taught_at[:PLACES]:
        emptied = replace(snapshot, seed=rng.getrandbits(48), bystanders=(), is_gone=True)
        questions.append(Question(emptied.open(SHORT_SIDE), Kind.PLACE, (NONE, NONE)))
    return questions
