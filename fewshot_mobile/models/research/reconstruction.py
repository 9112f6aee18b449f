"""Runs a view generator on a set's photos."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor

from fewshot_mobile.data.imageset import Photo
from fewshot_mobile.data.pixels import pixels_of
from fewshot_mobile.data.turntables import View
from fewshot_mobile.models.research.views import SIDE, ViewGenerator, grey, mean_by_object


class Views(NamedTuple):
    images: Tensor
    degrees: Tensor
    objects: Tensor


def views_of(photos: Sequence[Photo], objects: Sequence[int], device: torch.device) -> Views:
    degrees = [(view.azimuth, view.elevation) for view in cast(Sequence[View], photos)]
    images = grey(torch.from_numpy(pixels_of(photos, SIDE)).to(device))
    return Views(images, torch.tensor(degrees, device=device).float(), torch.tensor(objects, device=device))


@torch.no_grad()
def reconstruct(model: ViewGenerator, context: Views, degrees: Tensor, objects: Tensor) -> Tensor:
    """From the posterior's mean. The conditional VAE knows one view at a time, so its codes are averaged."""
    if model.config.method == "versa":
        return model.generate(model.posterior(*context).mean[objects], degrees)
    codes = model.posterior(context.images, context.degrees, torch.arange(len(context.images)).to(objects.device)).mean
    return model.generate(mean_by_object(codes, context.objects)[objects], degrees)
