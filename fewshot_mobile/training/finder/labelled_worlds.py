"""Worlds as tensors: the trunk's features of each picture, and the truth about each cell. They are cached on disk."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor
from torch.nn import functional

from fewshot_mobile.data.scenes.canvas import STRANGER, Pasted, Picture
from fewshot_mobile.data.scenes.worlds import REVISION, THINGS, World, make_world
from fewshot_mobile.models.finder.model import FinderModel
from fewshot_mobile.models.focus.cache import trunk_key
from fewshot_mobile.runtime.finding import cutting
from fewshot_mobile.runtime.finding.graphs import QUARTERS
from fewshot_mobile.runtime.photos.images import Pixels
from fewshot_mobile.support.disk_cache import DiskCache
from fewshot_mobile.training.scene_supplies import SceneSupplies

_NOTHING = Pasted(STRANGER, (0, 0, 1, 1), has_outline=False)
_CPU_BATCH = 4


@dataclass(frozen=True)
class Subjects:
    """Pictures that are each of one thing. Crops share their features four to a picture."""

    features: Tensor  # [pictures, side, side, channels]
    thing: Tensor  # [subjects]
    cover: Tensor  # [subjects, rows, columns]: the share of each cell that the subject fills
    box: Tensor  # [subjects, 4]
    has_outline: Tensor  # [subjects]


@dataclass(frozen=True)
class Tiles:
    features: Tensor
    cover: Tensor  # [tiles, THINGS, side, side]
    owner: Tensor  # [tiles, cells]: the thing that fills most of the cell
    box: Tensor  # [tiles, cells, 4]: the owner's
    box_weight: Tensor  # [tiles, cells]: how much of the cell the owner fills, or 0 if it has no outline


@dataclass(frozen=True)
class LabelledWorld:
    close_ups: Subjects
    lessons: Subjects
    """Each picture holds one crop at its four turns. The truth is of the first."""
    tiles: Tiles
    crops: Subjects


class Worlds:
    """World `number` is the same whenever it is asked for. Features are float16, cached or not.

    On a GPU the cache holds the pictures instead, since the trunk runs sooner than its features would be read.
    """

    def __init__(
        self, model: FinderModel, supplies: SceneSupplies, seed: int, disk: DiskCache, in_bfloat16: bool = False
    ) -> None:
        self._model = model
        self._supplies = supplies
        self._seed = seed
        self._disk = disk
        self._in_bfloat16 = in_bfloat16
        self._keeps_features = model.device == torch.device("cpu")
        self._salt = f"{REVISION} {seed} {supplies.key} {trunk_key(model)} {in_bfloat16} {model.config.turns}"

    def __call__(self, number: int) -> LabelledWorld:
        tensors = {name: value.to(self._model.device) for name, value in self.cached(number).items()}
        if not self._keeps_features:
            tensors = self._with_features(tensors)

        def part(group: str, kind: type) -> list[Tensor]:
            return [tensors[f"{group}.{field.name}"] for field in fields(kind)]

        return LabelledWorld(
            close_ups=Subjects(*part("close_ups", Subjects)),
            lessons=Subjects(*part("lessons", Subjects)),
            tiles=Tiles(*part("tiles", Tiles)),
            crops=Subjects(*part("crops", Subjects)),
        )

    def cached(self, number: int) -> dict[str, Tensor]:
        name = hashlib.sha256(f"{self._salt} {number}".encode()).hexdigest()[:32]
        try:
            return load(self._disk.read(name))
        except (OSError, SafetensorError):
            rng = random.Random(f"{self._seed} {self._supplies.split} world {number}")
            tensors = self._labelled(make_world(self._supplies.things, self._supplies.backdrops, self._size, rng))
            if self._keeps_features:
                tensors = self._with_features(tensors)
            self._disk.write(name, save(tensors))
            return tensors

    @property
    def _size(self) -> int:
        return self._model.config.size

    def _labelled(self, world: World) -> dict[str, Tensor]:
        """Each group has its pictures in the place of their features."""
        side = self._model.trunk.backbone.grid[0]
        looks = _at_four_turns(world.crops) if self._model.config.turns == QUARTERS else world.crops
        crops = [crop.pixels for crop in looks]
        mosaics = [cutting.mosaic(crops[start : start + QUARTERS]) for start in range(0, len(crops), QUARTERS)]
        turns = [cutting.four_turns(lesson.pixels) for lesson in world.lessons]
        groups = {
            "close_ups": _subjects(_stacked([each.pixels for each in world.close_ups]), world.close_ups, side),
            "lessons": _subjects(_stacked(turns), world.lessons, side // 2),
            "tiles": _tiles(_stacked([each.pixels for each in world.tiles]), world.tiles, side),
            "crops": _subjects(_stacked(mosaics), looks, side // 2),
        }
        return {
            f"{group}.{name}": value.contiguous() for group in groups for name, value in vars(groups[group]).items()
        }

    @torch.no_grad()
    def _with_features(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        model = self._model
        pictures = {name: value for name, value in tensors.items() if name.endswith(".features")}
        pixels = torch.cat(list(pictures.values()))
        batches = pixels.split(_CPU_BATCH if model.device.type == "cpu" else len(pixels))
        with torch.autocast(model.device.type, torch.bfloat16, enabled=self._in_bfloat16):
            outputs = [model.from_pixels(batch) for batch in batches]
        features = [model.finder_features(each.maps.float(), each.detail.float()) for each in outputs]
        parts = torch.cat(features).half().split([len(each) for each in pictures.values()])
        return tensors | {name: part.clone() for name, part in zip(pictures, parts, strict=True)}


def _stacked(pictures: Sequence[Pixels]) -> Tensor:
    return torch.from_numpy(np.stack(pictures))


def _at_four_turns(crops: Sequence[Picture]) -> list[Picture]:
    """Each then costs a call of the trunk, so only half are taken. They come in a random order."""
    looks = []
    for crop in crops[: len(crops) // 2]:
        looks.append(crop)
        for _ in range(QUARTERS - 1):
            looks.append(looks[-1].turned())
    return looks


def _covers(picture: Picture, side: int) -> Tensor:
    """[pasted things, side, side]."""
    owners = torch.from_numpy(picture.owners.copy())
    masks = owners == torch.arange(1, len(picture.pasted) + 1)[:, None, None]
    return functional.adaptive_avg_pool2d(masks.float(), side)


def _subjects(features: Tensor, pictures: Sequence[Picture], side: int) -> Subjects:
    subjects = [_NOTHING if each.subject is None else each.pasted[each.subject] for each in pictures]
    empty = torch.zeros(side, side)
    return Subjects(
        features,
        thing=torch.tensor([each.thing for each in subjects]),
        cover=torch.stack([empty if each.subject is None else _covers(each, side)[each.subject] for each in pictures]),
        box=torch.tensor([each.box for each in subjects], dtype=torch.float32),
        has_outline=torch.tensor([float(each.has_outline) for each in subjects]),
    )


def _tiles(features: Tensor, pictures: Sequence[Picture], side: int) -> Tiles:
    rows = []
    for picture in pictures:
        covers = _covers(picture, side)
        things = torch.tensor([each.thing for each in picture.pasted])
        is_thing = (things == torch.arange(THINGS)[:, None]).float()
        filled, place = covers.flatten(1).max(0)
        box = torch.tensor([each.box for each in picture.pasted], dtype=torch.float32)[place]
        has_outline = torch.tensor([each.has_outline for each in picture.pasted])[place]
        rows.append((torch.tensordot(is_thing, covers, 1), things[place], box, filled * has_outline))
    return Tiles(features, *map(torch.stack, zip(*rows, strict=True)))
