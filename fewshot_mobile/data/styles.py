"""Styles turn one image set into another domain, so that the FiLM generator meets more kinds of task.

A styled photo is fixed by its seed, so its trunk output can be cached like any other's. docs/guides/train.md
lists the styles.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from PIL import Image, ImageOps

from fewshot_mobile.data import effects
from fewshot_mobile.data.imageset import ImageClass, ImageSet, JoinedPhotos, Photo
from fewshot_mobile.data.scenes.snapshots import snapshots
from fewshot_mobile.data.toys import clutter

Style = Literal["plain", "small", "pasted", "objects", "lookalikes", "studio", "printed", "snapshots", "series"]
SCENE = 224
FAMILY = 6
VIEWS = 8
CLASSES_FROM_PHOTOS = 100
_MADE_FROM_ONE = {"lookalikes": FAMILY, "studio": FAMILY // 2}


@dataclass(frozen=True)
class StyledPhoto:
    style: Style
    source: Photo
    seed: int
    """Fixes this view."""
    identity: int
    """Fixes what all views of the class share."""
    family: int
    """Fixes what all classes of the group share."""
    backdrop: Photo | None
    bystanders: tuple[Photo, ...]

    def key(self) -> str:
        parts = [photo.key() for photo in (self.source, self.backdrop, *self.bystanders) if photo]
        return f"{self.style} {self.seed} {self.identity} {self.family} {parts}"

    def open(self, at_least: int) -> Image.Image:
        rng = np.random.default_rng(self.seed)
        if self.style == "small":
            return ImageOps.fit(effects.crop(self.source.open(SCENE), rng, 0.7), (32, 32), effects.BICUBIC)
        if self.style == "studio":
            scene = effects.cloth(SCENE, np.random.default_rng(self.family))
            sprite = effects.tinted(effects.off_white(self.source.open(SCENE)), np.random.default_rng(self.identity))
            effects.place(scene, sprite, rng, rng.uniform(0.6, 0.8), turn=30)
            return scene
        room = effects.crop(self.backdrop.open(SCENE), rng, 0.45) if self.backdrop else clutter(rng, SCENE)
        scene = room.resize((SCENE, SCENE), effects.BICUBIC)
        for photo in self.bystanders:
            effects.place(scene, self._cut_out(photo, rng), rng, rng.uniform(0.2, 0.45), turn=40)
        sprite = self._cut_out(self.source, np.random.default_rng(self.family))
        if self.style == "printed":
            effects.place(scene, sprite, rng, rng.uniform(0.7, 0.95), turn=10)
            side = int(rng.integers(24, 64))
            return effects.relight(scene, rng, darkest=0.2).resize((side, side), effects.BICUBIC)
        if self.style == "lookalikes":
            sprite = effects.altered(sprite, np.random.default_rng(self.identity))
        share = rng.uniform(0.5, 0.95) if self.style == "lookalikes" else rng.uniform(0.3, 0.75)
        effects.place(scene, sprite, rng, share, turn=40)
        return effects.relight(scene, rng)

    def _cut_out(self, photo: Photo, rng: np.random.Generator) -> Image.Image:
        image = photo.open(SCENE)
        if self.style == "pasted":
            return effects.off_white(image)
        return effects.printed(image, rng) if self.style == "printed" else effects.shaped(image, rng)


def styled(
    images: ImageSet, style: Style, backdrops: Sequence[Photo], classes: int | None, photos: int | None
) -> ImageSet:
    """At most `classes` classes of `photos` photos. With no `backdrops`, scenes are generated."""
    if style == "plain":
        return images.sampled(classes, photos)
    if style in ("snapshots", "series"):
        return snapshots(images, style == "series", backdrops, classes or CLASSES_FROM_PHOTOS, photos or VIEWS)
    name = f"{images.name} {style}"
    rng = random.Random(name)
    everything = JoinedPhotos(image_class.lazy_photos for image_class in images.classes)

    def view(source: Photo, identity: int = 0, family: int = 0) -> StyledPhoto:
        crowd = {"pasted": 2, "objects": 4, "lookalikes": 1}.get(style, 0)
        bystanders = tuple(rng.choices(everything, k=rng.randint(0, crowd)))
        backdrop = rng.choice(backdrops) if backdrops and style not in ("small", "studio") else None
        return StyledPhoto(style, source, rng.getrandbits(48), identity, family, backdrop, bystanders)

    def restyled(recordings: Sequence[Sequence[Photo]]) -> tuple[Sequence[Photo], ...]:
        return tuple(tuple(map(view, recording)) for recording in recordings)

    if style in ("small", "pasted"):
        made = [
            replace(each, recordings=restyled(each.recordings), target_recordings=restyled(each.target_recordings))
            for each in images.sampled(classes, photos).classes
        ]
        return ImageSet(name, tuple(made))

    # Here new classes are made: from one photo each, or in a studio from one class's photos.
    stocked = [image_class for image_class in images.classes if image_class.recordings]
    made = []
    family_size = 1 if style == "objects" else FAMILY
    for number in range((classes or CLASSES_FROM_PHOTOS) if everything else 0):
        family = number // family_size
        if number % _MADE_FROM_ONE.get(style, 1) == 0:
            sources = rng.choice(stocked).photos if style == "studio" else [rng.choice(everything)]
        turned = rng.choices(sources, k=photos or VIEWS) if style == "studio" else sources * (photos or VIEWS)
        views = tuple(view(source, number, family) for source in turned)
        made.append(ImageClass(f"{style} {number}", (views,), images.classes[0].split, str(family)))
    return ImageSet(name, tuple(made))
