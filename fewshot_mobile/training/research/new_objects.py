"""Makes new objects from the views of old ones, since a set of real objects with known angles is small.

Each change commutes with turning the object about its upright axis, exactly so for a level camera.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from fewshot_mobile.models.research.reconstruction import Views
from fewshot_mobile.models.research.views import SIDE

GREYS = 256
BLACK_GROUND = 0.5
"""The share of the new objects in which black stays black."""


class Wave(NamedTuple):
    """A line through random points."""

    knots: int
    most: float
    """How far from zero a point can lie."""


# These are logarithms of factors.
DISTANCE = Wave(1, 0.3)
NEARER = 0.1
SLIMNESS = Wave(1, 0.2)
OUTLINE = Wave(4, 0.25)
LIGHT_BY_ROW = Wave(5, 0.35)
GAMMA = Wave(1, 0.7)
GAIN_BY_GREY = Wave(5, 0.5)
# These are added.
ROW_SHIFT = Wave(4, 0.2)
GROUND = Wave(1, 0.6)

DARKEST_OBJECT = 1 / 8
"""Greys below it count partly as the ground."""


class Changes(NamedTuple):
    """One for each object."""

    mirrored: Tensor
    places: Tensor
    """[objects, 32, 32, 2]: where in the old view each new pixel lies, from -1 to 1."""
    light: Tensor
    """[objects, 32]: a gain for each row."""
    tones: Tensor
    """[objects, 256]: the new grey for each old one."""

    @classmethod
    def drawn(cls, objects: int, device: torch.device) -> "Changes":
        strength = torch.rand(objects, 1).sqrt()

        def along(wave: Wave, length: int = SIDE) -> Tensor:
            points = wave.most * strength * (2 * torch.rand(objects, wave.knots) - 1)
            return functional.interpolate(points[:, None], length, mode="linear", align_corners=True)[:, 0]

        mirrored = torch.rand(objects) < 0.5
        centres = (2 * torch.arange(SIDE) + 1) / SIDE - 1
        distance = (along(DISTANCE) - NEARER * strength).exp()
        widths = distance * (along(SLIMNESS) + along(OUTLINE)).exp() * (1 - 2 * mirrored[:, None])
        rows = distance * centres + along(ROW_SHIFT)
        places = torch.stack([widths[:, :, None] * centres, rows[:, :, None].expand(-1, -1, SIDE)], 3)
        greys = torch.linspace(0, 1, GREYS)
        ground = along(GROUND, GREYS).abs() * (torch.rand(objects, 1) > BLACK_GROUND)
        lit = greys ** along(GAMMA, GREYS).exp() * along(GAIN_BY_GREY, GREYS).exp()
        tones = lit + ground * (1 - greys / DARKEST_OBJECT).clamp_min(0)
        return cls(*(each.to(device) for each in (mirrored, places, along(LIGHT_BY_ROW).exp(), tones)))

    def applied(self, views: Views) -> Views:
        mirrored, places, light, tones = (each[views.objects] for each in self)
        images = functional.grid_sample(views.images, places, padding_mode="border", align_corners=False)
        greys = ((GREYS - 1) * images * light[:, None, :, None]).round().long().clamp_max(GREYS - 1)
        images = tones.gather(1, greys.flatten(1)).reshape(images.shape).clamp_max(1)
        azimuth, elevation = views.degrees.unbind(1)
        return Views(images, torch.stack([torch.where(mirrored, -azimuth, azimuth), elevation], 1), views.objects)
