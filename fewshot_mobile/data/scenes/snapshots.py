"""Image sets made of cut-outs: each class is one thing, and each photo a snapshot of it somewhere."""

import functools
import itertools
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageOps

from fewshot_mobile.data.imageset import FilePhoto, ImageClass, ImageSet, Photo
from fewshot_mobile.data.scenes.backdrops import Backdrops
from fewshot_mobile.data.scenes.camera import photographed
from fewshot_mobile.data.scenes.canvas import STRANGER, Canvas, posed
from fewshot_mobile.data.scenes.things import Opener, Supply, draw_things

SERIES = 18
"""The look-alikes in one series."""
_SIDE = 256
_SIZES = ((256, 256), (340, 256), (256, 340))
_CROWDS = (0, 0, 1, 2, 4)
_HARSHNESS = 0.3
_SHADES = 5
_WANDER = 30  # pixels
_TAUGHT_IN_ONE_PLACE = 0.35
_PICTURES_KEPT = 6000
_THINGS_KEPT = 64
_VIEWS_IN_A_SERIES = 3


@dataclass(frozen=True)
class Snapshot:
    views: tuple[Photo, ...]
    """Of the cut-out that the thing is made of."""
    identity: int
    series: int | None
    """Things of one series have one shape, and are painted from one box of paints."""
    seed: int
    backdrop: Photo
    bystanders: tuple[Photo, ...]
    place: int | None = None
    """Snapshots of one place have the same part of the backdrop, give or take a hand's movement."""
    is_gone: bool = False

    def key(self) -> str:
        parts = [photo.key() for photo in (*self.views, self.backdrop, *self.bystanders)]
        return f"snapshot {self.identity} {self.series} {self.seed} {self.place} {self.is_gone} {parts}"

    def open(self, at_least: int) -> Image.Image:
        rng = random.Random(self.seed)
        canvas = Canvas(self._behind(rng), rng)

        def paste(view: Image.Image, share: float, off_middle: float) -> None:
            turn = rng.gauss(0, 0.12) if rng.random() < 0.8 else rng.uniform(0, 2 * math.pi)
            centre = (rng.gauss(0.5, off_middle), rng.gauss(0.5, off_middle))
            canvas.paste(posed(view, share * _SIDE, turn, rng), centre, STRANGER, has_outline=True)

        for photo in self.bystanders:
            paste(opener_of(photo, keeps_alpha=True)(), rng.uniform(0.25, 0.6), 0.35)
        share = rng.uniform(0.35, 0.95)
        if not self.is_gone:
            paste(rng.choice(_thing(self.views, self.identity, self.series)), share, 0.2 * (1 - share))
        return photographed(canvas.image, _HARSHNESS, rng)

    def _behind(self, rng: random.Random) -> Image.Image:
        chooser = rng if self.place is None else random.Random(self.place)
        backdrops = Backdrops([opener_of(self.backdrop, keeps_alpha=False)], _SIDE, chooser)
        picture = backdrops.draw(chooser.choice(_SIZES), busy=0.7)
        if self.place is None:
            return picture
        return ImageOps.crop(picture, tuple(rng.randint(0, _WANDER) for _ in range(4))).resize(picture.size)


def snapshots(images: ImageSet, in_series: bool, backdrops: Sequence[Photo], classes: int, photos: int) -> ImageSet:
    name = f"{images.name} {'series' if in_series else 'snapshots'}"
    rng = random.Random(name)
    shapes = itertools.cycle(rng.sample(images.classes, len(images.classes)))
    everything = [photo for image_class in images.classes for photo in image_class.photos]
    made = []
    for number in range(classes if everything else 0):
        series = number // SERIES if in_series else None
        if not in_series or number % SERIES == 0:
            views = tuple(next(shapes).photos)
        taken = []
        for _ in range(photos):
            bystanders = tuple(each for each in rng.choices(everything, k=rng.choice(_CROWDS)) if each not in views)
            backdrop = rng.choice(backdrops or everything)
            taken.append(Snapshot(views, number, series, rng.getrandbits(48), backdrop, bystanders))
        made.append(ImageClass(f"thing {number}", (tuple(taken),), images.classes[0].split, str(series)))
        if photos > 3 and rng.random() < _TAUGHT_IN_ONE_PLACE:
            made[-1] = _taught_in_one_place(made[-1], taken)
    return ImageSet(name, tuple(made))


def _taught_in_one_place(image_class: ImageClass, taken: Sequence[Snapshot]) -> ImageClass:
    """As most people teach. It is then asked about once there, and otherwise elsewhere."""
    taught = 2 * len(taken) // 3
    there = [replace(each, backdrop=taken[0].backdrop, place=taken[0].seed) for each in taken[: taught + 1]]
    asked = (there[taught], *taken[taught + 1 :])
    return replace(image_class, recordings=(tuple(there[:taught]),), target_recordings=(asked,))


def opener_of(photo: Photo, keeps_alpha: bool) -> Opener:
    """Callers must not alter what it gives."""
    return functools.partial(_picture, photo, keeps_alpha)


@functools.lru_cache(_PICTURES_KEPT)
def _picture(photo: Photo, keeps_alpha: bool) -> Image.Image:
    picture = photo.open(_SIDE)  # Also for a cut-out, so that a bad file gets the usual message.
    if keeps_alpha and isinstance(photo, FilePhoto):
        with Image.open(photo.path) as file:
            picture = file.convert("RGBA")
    elif keeps_alpha:
        picture = picture.convert("RGBA")
    picture.thumbnail((2 * _SIDE, 2 * _SIDE))
    return picture


@functools.lru_cache(_THINGS_KEPT)
def _thing(views: tuple[Photo, ...], identity: int, series: int | None) -> Sequence[Image.Image]:
    openers = [opener_of(view, keeps_alpha=True) for view in views]
    if series is not None:
        return [_painted(opener(), series, identity) for opener in openers[:_VIEWS_IN_A_SERIES]]
    return draw_things(1, [Supply("", "cut-out", 1, [openers])], openers, random.Random(identity))[0].views


def _painted(view: Image.Image, series: int, identity: int) -> Image.Image:
    """The view in three bands of colour. No two things of a series have all three alike."""
    rng = random.Random(series)
    paints = [tuple(rng.randint(15, 240) for _ in range(3)) for _ in range(_SHADES)]
    schemes = rng.sample(list(itertools.product(paints, repeat=3)), SERIES)
    edges = [0, rng.uniform(0.2, 0.4), rng.uniform(0.55, 0.8), 1]
    grey = ImageOps.autocontrast(view.convert("L"))
    pixels = np.array(view.convert("RGBA"))
    for paint, (top, bottom) in zip(schemes[identity % SERIES], itertools.pairwise(edges), strict=True):
        band = slice(round(top * view.height), round(bottom * view.height))
        pixels[band, :, :3] = np.asarray(ImageOps.colorize(grey, "black", "white", paint, midpoint=150))[band]
    return Image.fromarray(pixels)
