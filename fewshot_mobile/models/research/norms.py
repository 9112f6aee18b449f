"""TaskNorm and its rivals (thesis, chapter 5).

A norm holds no task. One that reads the context is handed the context's moments, whichever set it normalises. Training
mode means meta-training, and matters only to the norms that keep running moments.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_mobile.models.research.config import AlphaKind, NormKind

READS_CONTEXT = ("rn", "metabn", "tasknorm-i", "tasknorm-l", "tasknorm-r")
EPSILON = 1e-5
MOMENTUM = 0.1
GROUPS = 32
LARGEST_R, LARGEST_D = 3.0, 5.0
"""Batch renormalisation's clips, as Ioffe (2017) ends with them."""
PRETRAINED_OFFSET = 3.0
"""Alpha starts at 0.95 in a pretrained network. Its features are a photo's own means, which instance moments remove."""


class Moments(NamedTuple):
    """Each is [photos or 1, channels or 1]."""

    mean: Tensor
    variance: Tensor

    def blended(self, other: "Moments", alpha: Tensor) -> "Moments":
        """Equations 5.9 and 5.10, with the pooled mean's terms multiplied out."""
        gap = self.mean - other.mean
        variance = alpha * self.variance + (1 - alpha) * (other.variance + alpha * gap * gap)
        return Moments(other.mean + alpha * gap, variance)


def instance_moments(maps: Tensor) -> Moments:
    """Equations 5.7 and 5.8."""
    mean = maps.mean((2, 3), keepdim=True)
    centred = maps - mean
    return Moments(mean.flatten(1), (centred * centred).mean((2, 3)))


def layer_moments(own: Moments) -> Moments:
    """Equations 5.5 and 5.6."""
    mean = own.mean.mean(1, keepdim=True)
    return Moments(mean, (own.variance + (own.mean - mean) ** 2).mean(1, keepdim=True))


def set_moments(own: Moments, shares: Tensor) -> Moments:
    """The moments of all the photos together. `shares` [1, photos] sum to 1."""
    mean = shares @ own.mean
    return Moments(mean, shares @ (own.variance + (own.mean - mean) ** 2))


class Norm(nn.Module):
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int, kind: NormKind, alpha: AlphaKind) -> None:
        super().__init__()
        self.kind = kind
        self.channels = channels
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.register_buffer("running_mean", torch.zeros(channels))
        self.register_buffer("running_var", torch.ones(channels))
        blends = kind.startswith("tasknorm")
        width = channels if alpha.endswith("channels") else 1
        self.offset = nn.Parameter(torch.zeros(1, width)) if blends else None
        self.scale = nn.Parameter(torch.zeros(1, width)) if blends and alpha.startswith("size") else None

    def start_from(self, pretrained: nn.Module) -> None:
        """Takes over from a batch norm."""
        self.load_state_dict(pretrained.state_dict(), strict=False)
        if self.offset is not None and self.kind != "tasknorm-r":
            nn.init.constant_(self.offset, PRETRAINED_OFFSET)

    @property
    def reads_context(self) -> bool:
        return self.kind in READS_CONTEXT

    def alpha(self, photos: Tensor) -> Tensor:
        """The context's share of the moments, for a context of `photos` [sizes, 1]. Section 5.5.4 has the forms."""
        if self.offset is None:
            return photos / (photos + 1) if self.kind == "rn" else torch.ones_like(photos)
        return (self.offset + (0 if self.scale is None else self.scale) * photos).sigmoid()

    def measure(self, own: Moments, mask: Tensor) -> Tensor:
        """The context's means, deviations and alpha, as [1, 3 * channels]. `mask` is [1, photos]."""
        photos = mask.sum(1, keepdim=True)
        context = set_moments(own, mask / photos)
        if self.training and self.kind == "tasknorm-r":
            self._follow(context)
        deviation = (context.variance + EPSILON).sqrt()  # A variance could overflow float16.
        return torch.cat([context.mean, deviation, self.alpha(photos).expand(1, self.channels)], 1)

    def forward(self, maps: Tensor) -> Tensor:
        """For the norms that do not read the context."""
        if self.kind in ("ln", "in", "gn"):
            groups = {"ln": 1, "in": self.channels, "gn": math.gcd(GROUPS, self.channels)}[self.kind]
            return _group_norm(maps, groups, self.weight, self.bias)
        if self.kind == "tbn":
            return functional.batch_norm(maps, None, None, self.weight, self.bias, True, eps=EPSILON)
        if self.kind == "brn" and self.training:
            return self._renormalise(maps)
        learning = self.training and self.kind == "cbn"
        running = self.running_mean, self.running_var
        return functional.batch_norm(maps, *running, self.weight, self.bias, learning, MOMENTUM, EPSILON)

    def within_task(self, maps: Tensor, measured: Tensor, own: Moments | None = None) -> Tensor:
        """For the norms that do. `own` spares working out the instance moments of `maps` again."""
        mean, deviation, alpha = measured.split(self.channels, 1)
        moments = Moments(mean, deviation * deviation - EPSILON)
        if self.kind == "tasknorm-r":
            moments = moments.blended(Moments(self.running_mean.clone(), self.running_var.clone()), alpha)
        elif self.kind != "metabn":
            own = own or instance_moments(maps)
            moments = moments.blended(layer_moments(own) if self.kind == "tasknorm-l" else own, alpha)
        return _normalise(maps, moments, self.weight, self.bias)

    def _renormalise(self, maps: Tensor) -> Tensor:
        batch = set_moments(instance_moments(maps), maps.new_full([1, len(maps)], 1 / len(maps)))
        with torch.no_grad():
            running = (self.running_var + EPSILON).sqrt()
            r = ((batch.variance + EPSILON).sqrt() / running).clamp(1 / LARGEST_R, LARGEST_R)
            d = ((batch.mean - self.running_mean) / running).clamp(-LARGEST_D, LARGEST_D)
        self._follow(batch)
        return _normalise(maps, batch, self.weight * r, self.weight * d + self.bias)

    @torch.no_grad()
    def _follow(self, batch: Moments) -> None:
        self.running_mean.lerp_(batch.mean[0].float(), MOMENTUM)
        self.running_var.lerp_(batch.variance[0].float(), MOMENTUM)


def _group_norm(maps: Tensor, groups: int, weight: Tensor, bias: Tensor) -> Tensor:
    own = Moments(*(part.reshape(len(maps) * groups, -1) for part in instance_moments(maps)))
    grouped = Moments(*(part.expand_as(own.mean).reshape(len(maps), -1) for part in layer_moments(own)))
    return _normalise(maps, grouped, weight, bias)


def _normalise(maps: Tensor, moments: Moments, weight: Tensor, bias: Tensor) -> Tensor:
    scale = weight * (moments.variance + EPSILON).rsqrt()
    return maps * scale[:, :, None, None] + (bias - moments.mean * scale)[:, :, None, None]
