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

        def wave(knots: int, most: float, length: int = SIDE) -> Tensor:
            """A line through random points within `most` of zero."""
            points = most * strength * (2 * torch.rand(objects, knots) - 1)
            return functional.interpolate(points[:, None], length, mode="linear", align_corners=True)[:, 0]

        mirrored = torch.rand(objects) < 0.5
        centres = (2 * torch.arange(SIDE) + 1) / SIDE - 1
        distance = (wave(1, 0.3) - 0.1 * strength).exp()
        widths = distance * (wave(1, 0.2) + wave(4, 0.25)).exp() * (1 - 2 * mirrored[:, None])
        rows = distance * centres + wave(4, 0.2)
        places = torch.stack([widths[:, :, None] * centres, rows[:, :, None].expand(-1, -1, SIDE)], 3)
        greys = torch.linspace(0, 1, GREYS)
        ground = wave(1, 0.6, GREYS).abs() * (torch.rand(objects, 1) > BLACK_GROUND)
        lit = greys ** wave(1, 0.7, GREYS).exp() * wave(5, 0.5, GREYS).exp()
        tones = lit + ground * (1 - 8 * greys).clamp_min(0)
        return cls(*(each.to(device) for each in (mirrored, places, wave(5, 0.35).exp(), tones)))

    def applied(self, views: Views) -> Views:
        mirrored, places, light, tones = (each[views.objects] for each in self)
        images = functional.grid_sample(views.images, places, padding_mode="border", align_corners=False)
        greys = ((GREYS - 1) * images * light[:, None, :, None]).round().long().clamp_max(GREYS - 1)
        images = tones.gather(1, greys.flatten(1)).reshape(images.shape).clamp_max(1)
        azimuth, elevation = views.degrees.unbind(1)
        return Views(images, torch.stack([torch.where(mirrored, -azimuth, azimuth), elevation], 1), views.objects)
