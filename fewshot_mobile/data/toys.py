"""Generated objects: a few shaded solids each, seen from known angles, in clutter."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from fewshot_mobile.data.imageset import ImageClass, ImageSet, Split

TOYS = "toys"
LAYOUT = "generated"
SIDE = 128
VIEWS = 12
SPLIT_SIZES: dict[Split, int] = {"train": 120, "validation": 24, "test": 24}
_FIRST_BYSTANDER = 1_000_000  # Clutter is drawn from toys that are in no split.

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class ToyPhoto:
    toy: int
    view: int

    @property
    def azimuth(self) -> float:
        """In degrees."""
        return 360 * self.view / VIEWS

    def key(self) -> str:
        return f"toy {self.toy} {self.view}"

    def open(self, at_least: int = SIDE) -> Image.Image:
        rng = np.random.default_rng([self.toy, self.view])
        scene = clutter(rng, SIDE)
        bystanders = [(_FIRST_BYSTANDER + int(rng.integers(1000)), rng.uniform(0, 360), 0.3) for _ in range(2)]
        for toy, azimuth, share in (*bystanders, (self.toy, self.azimuth, rng.uniform(0.55, 0.9))):
            sprite = render(toy, azimuth, rng.uniform(10, 35), round(share * SIDE))
            left, top = rng.integers(SIDE - sprite.width + 1, size=2).tolist()
            scene.paste(sprite, (left, top), sprite)
        return scene


def toy_set() -> ImageSet:
    splits = [split for split, size in SPLIT_SIZES.items() for _ in range(size)]
    views = [tuple(ToyPhoto(toy, view) for view in range(VIEWS)) for toy in range(len(splits))]
    return ImageSet(
        TOYS, tuple(ImageClass(f"toy {toy}", (views[toy],), split) for toy, split in enumerate(splits)), LAYOUT
    )


def clutter(rng: np.random.Generator, side: int) -> Image.Image:
    """A soft backdrop of dull patches and lines."""
    scene = Image.fromarray(rng.integers(70, 190, (3, 3, 3), np.uint8)).resize((side, side), Image.Resampling.BICUBIC)
    draw = ImageDraw.Draw(scene)
    for shape in rng.integers(3, size=12):
        (left, right), (top, bottom) = np.sort(rng.integers(-side // 4, side + side // 4, (2, 2))).tolist()
        colour = tuple((rng.integers(40, 200) + rng.integers(-30, 30, 3)).tolist())
        (draw.rectangle, draw.ellipse, partial(_line, draw))[shape]((left, top, right, bottom), fill=colour)
    return scene.filter(ImageFilter.GaussianBlur(side / 150))


def _line(draw: ImageDraw.ImageDraw, ends: tuple[int, int, int, int], fill: tuple[int, ...]) -> None:
    """Down and to the right. Pillow's own line depends on its version, and golden vectors are made from toys."""
    start, extent = np.array(ends[:2]), np.subtract(ends[2:], ends[:2])
    steps = max(extent.max(), 1)
    points = start + (2 * np.arange(steps + 1)[:, None] * extent + steps) // (2 * steps)
    draw.point(points.ravel().tolist(), fill)


def render(toy: int, azimuth: float, elevation: float, side: int) -> Image.Image:
    """The toy alone as RGBA, by casting parallel rays. Angles are in degrees."""
    rng = np.random.default_rng(toy)
    camera = _rotation(math.radians(azimuth), 1) @ _rotation(-math.radians(elevation), 0)
    x, y = np.meshgrid(np.linspace(-1, 1, side), np.linspace(1, -1, side))
    origins = np.stack([x.ravel(), y.ravel(), np.full(side * side, 3.0)], 1) @ camera.T
    direction = -camera[:, 2]
    light = camera @ np.array([0.4, 0.6, 0.7])
    depth = np.full(side * side, np.inf)
    pixels = np.zeros((side * side, 4))
    for part in range(rng.integers(3, 6)):
        turn = _rotation(rng.uniform(0, math.pi), 1) @ _rotation(rng.uniform(0, math.pi), 2)
        to_part = turn / rng.uniform(0.15, 0.4 if part else 0.6, 3)
        start = (origins - rng.uniform(-0.45, 0.45, 3) * bool(part)) @ to_part
        ray = direction @ to_part
        distance, normals = (_hit_ball, _hit_cube)[rng.integers(2)](start, ray)
        colours = rng.uniform(0.05, 1, (2, 3))
        stripes = rng.choice([0, 0, 4, 7])
        seen = distance < depth
        normals = normals[seen] @ to_part.T
        shade = 0.35 + 0.65 * np.maximum(normals @ light / np.linalg.norm(normals, axis=1), 0)
        band = np.sin(stripes * (start[seen, 0] + distance[seen] * ray[0])) > 0
        pixels[seen] = np.column_stack([colours[band.astype(int)] * shade[:, None], np.ones(len(shade))])
        depth[seen] = distance[seen]
    return Image.fromarray((255 * pixels.clip(0, 1)).astype(np.uint8).reshape(side, side, 4))


def _hit_ball(start: Floats, ray: Floats) -> tuple[Floats, Floats]:
    """Where each ray meets the unit ball, or infinity, and the normal there."""
    middle = -(start @ ray) / (ray @ ray)
    squared = middle**2 - ((start**2).sum(1) - 1) / (ray @ ray)
    distance = middle - np.sqrt(np.maximum(squared, 0))
    return np.where(squared > 0, distance, np.inf), start + distance[:, None] * ray


def _hit_cube(start: Floats, ray: Floats) -> tuple[Floats, Floats]:
    ray = np.where(np.abs(ray) < 1e-9, 1e-9, ray)
    enters = (-np.sign(ray) - start) / ray
    leaves = (np.sign(ray) - start) / ray
    return np.where(enters.max(1) < leaves.min(1), enters.max(1), np.inf), -np.diag(np.sign(ray))[enters.argmax(1)]


def _rotation(angle: float, axis: int) -> Floats:
    first = (axis + 1) % 3
    second = (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = math.cos(angle)
    matrix[second, first] = math.sin(angle)
    matrix[first, second] = -math.sin(angle)
    return matrix
