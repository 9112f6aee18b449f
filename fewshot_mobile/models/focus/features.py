"""The two networks that see photos: the task-independent trunk, and the classifier that FiLM adapts."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor, nn

from fewshot_mobile.models.backbones.backbone import Backbone
from fewshot_mobile.models.layers.pooling import ColourHistogram, Shape, cell_centres, gem, resample, standardise
from fewshot_mobile.models.layers.whitening import whiten

LAYOUT_SIDE = 4
_GAINS_KEY = "dials"
"""The gains' name in stored weights, and in a recipe's `step_sizes`."""


class TrunkOutput(NamedTuple):
    maps: Tensor  # What the first adapted block takes.
    detail: Tensor  # [photos, rows, columns, channels]: colour, and the taps inside the trunk.
    summary: Tensor  # [photos, channels]: colour and each of the trunk's taps, pooled.

    def select(self, rows: Tensor | slice) -> "TrunkOutput":
        return TrunkOutput(*(part[rows] for part in self))


class Features(NamedTuple):
    """What the head reads; docs/specifications/heads.md describes each."""

    whole: Tensor
    local: Tensor
    saliency: Tensor
    balance: Tensor

    def select(self, rows: Tensor | slice) -> "Features":
        return Features(*(part[rows] for part in self))

    @staticmethod
    def join(batches: Sequence["Features"]) -> "Features":
        return Features(*map(torch.cat, zip(*batches, strict=True)))


class Trunk(nn.Module):
    """Everything before the first FiLM layer. It has nothing to train, so its output can be cached."""

    mean: Tensor
    std: Tensor

    def __init__(self, backbone: Backbone, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.backbone = backbone
        self.colour = ColourHistogram(backbone.grid)
        self.register_buffer("mean", torch.tensor(mean).reshape(1, 3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(std).reshape(1, 3, 1, 1), persistent=False)
        inside = [channels for tap, channels in backbone.channels.items() if tap <= backbone.trunk_blocks]
        self.summary_sizes = [self.colour.channels, *inside]

    def forward(self, pixels: Tensor) -> TrunkOutput:
        """`pixels` is [photos, 3, height, width], as floats from 0 to 255."""
        backbone = self.backbone
        colours = pixels / 255
        # Whole pixel values are exact in float16, so subtracting first rounds least.
        outputs = backbone.run_trunk((pixels - 255 * self.mean) / (255 * self.std))
        grids = [self.colour(colours), *(backbone.as_grid(output) for output in outputs.values())]
        detail = torch.cat([_cells(grid, backbone.grid) for grid in grids[:-1]], -1)
        summary = torch.cat([gem(grids[0]), *(_pooled(backbone, grid) for grid in grids[1:])], -1)
        return TrunkOutput(outputs[backbone.trunk_blocks], detail, summary)


class Readout(nn.Module):
    """Turns the taps into the head's features.

    Beside the backbone's scales and shifts, `film` carries *gains*: how much each depth counts in `local` and in
    `whole`, how far to trust saliency and the middle of the photo, and the balance between the two views.
    """

    windows: Tensor
    off_centre: Tensor

    def __init__(self, trunk: Trunk, local_size: int, layout_size: int) -> None:
        super().__init__()
        backbone = trunk.backbone
        self.summary_sizes = trunk.summary_sizes
        self.local_sizes = [trunk.colour.channels, *backbone.channels.values()]
        self.projections = nn.ModuleList(nn.Linear(size, local_size) for size in self.local_sizes)
        self.layout = nn.Linear(backbone.channels[backbone.middle], layout_size)
        self.saliency = nn.Sequential(nn.Linear(local_size, 16), nn.ReLU(), nn.Linear(16, 1, bias=False))
        nn.init.zeros_(self.saliency.get_parameter("2.weight"))

        first = _first_gains(backbone)
        token_size = self.local_sizes[-1] if backbone.prefix_tokens else 0
        self.whole_size = sum(self.local_sizes) + LAYOUT_SIDE**2 * layout_size + token_size
        self.gain_sizes = {name: len(values) for name, values in first.items()}
        self.register_parameter(_GAINS_KEY, nn.Parameter(torch.tensor([[*chain(*first.values())]]).log()))

        centres = cell_centres(backbone.grid)
        gaps = torch.cdist(cell_centres((LAYOUT_SIDE, LAYOUT_SIDE)), centres) * LAYOUT_SIDE
        self.register_buffer("windows", (-2 * gaps**2).softmax(1), persistent=False)
        self.register_buffer("off_centre", ((centres - 0.5) ** 2).sum(1), persistent=False)

    @property
    def log_gains(self) -> Tensor:
        """[1, gains], before a task's film is added."""
        stored: Tensor = getattr(self, _GAINS_KEY)
        return stored

    def forward(self, backbone: Backbone, trunk: TrunkOutput, film: Tensor) -> Features:
        tail = list(backbone.run_tail(trunk.maps, film).values())
        cells = self._tap_cells(backbone, trunk, tail)
        gains = self._gains(film[:, backbone.film_size :])

        parts = [
            resample(project(grid), backbone.grid) * gain.to(grid.dtype)
            for project, grid, gain in zip(self.projections, cells, _slices(gains["local"]), strict=True)
        ]
        local = standardise(sum(parts[1:], parts[0]).flatten(1, 2).float())
        saliency = gains["saliency"] * self.saliency(local)[..., 0] - gains["centre"] * self.off_centre

        groups = _slices(trunk.summary.float(), self.summary_sizes)
        groups += [_pooled(backbone, backbone.as_grid(output)) for output in tail]
        groups.append(standardise(self.layout(self._windowed(backbone, cells)).flatten(1).float()))
        if backbone.prefix_tokens:
            groups.append(standardise(tail[-1][:, 0].float()))
        weighted = zip(groups, _slices(gains["whole"]), strict=True)
        whole = torch.cat([part * (gain / part.shape[1] ** 0.5) for part, gain in weighted], 1)
        odds = gains["odds_of_whole"]
        balance = (odds / (1 + odds)).expand(len(whole), 1)
        return Features(whole, local / local.shape[-1] ** 0.5, saliency, balance)

    @torch.no_grad()
    def initialise(self, backbone: Backbone, batches: Sequence[TrunkOutput], film: Tensor) -> None:
        """Starts both projections as partly whitened principal components of some training photos."""
        # Each depth starts with the same weight, and colour with half.
        weights = torch.cat([torch.full([size], size**-0.5) for size in self.local_sizes])
        weights[: self.local_sizes[0]] /= 2
        rows = []
        windowed = []
        for trunk in batches:
            cells = self._tap_cells(backbone, trunk, list(backbone.run_tail(trunk.maps, film).values()))
            joined = torch.cat([resample(grid.float(), backbone.grid) for grid in cells], -1)
            rows.append(joined.flatten(0, 2)[::5].cpu() * weights)
            windowed.append(self._windowed(backbone, cells).flatten(0, 1).float().cpu())
        matrix, mean = whiten(torch.cat(rows), self.saliency.get_parameter("0.weight").shape[1], power=0.25)
        pieces = zip(
            (matrix * weights).split(self.local_sizes, 1), (mean / weights).split(self.local_sizes), strict=True
        )
        for projection, (weight, centre) in zip(self.projections, pieces, strict=True):
            projection.load_state_dict({"weight": weight, "bias": -(weight * centre).sum(1)})
        matrix, mean = whiten(torch.cat(windowed), self.layout.out_features, power=0.25)
        self.layout.load_state_dict({"weight": matrix, "bias": -(matrix * mean).sum(1)})

    def _gains(self, changes: Tensor) -> dict[str, Tensor]:
        values = _slices((self.log_gains + changes).exp(), list(self.gain_sizes.values()))
        return dict(zip(self.gain_sizes, values, strict=True))

    def _tap_cells(self, backbone: Backbone, trunk: TrunkOutput, tail: list[Tensor]) -> list[Tensor]:
        """Colour and each tap, standardised cell by cell, and no finer than the grid."""
        inside = _slices(trunk.detail, self.summary_sizes[:-1])
        return [*inside, *(_cells(backbone.as_grid(output), backbone.grid) for output in (trunk.maps, *tail))]

    def _windowed(self, backbone: Backbone, cells: list[Tensor]) -> Tensor:
        """The middle tap under a coarse grid of windows. It keeps the arrangement, which drawings and signs need."""
        return self.windows @ cells[1 + backbone.taps.index(backbone.middle)].flatten(1, 2)


def _first_gains(backbone: Backbone) -> dict[str, list[float]]:
    """The gains' starting values, in the order in which they are stored."""
    taps = len(backbone.taps)
    whole = {"colour": [0.2]}
    if backbone.prefix_tokens:
        whole |= {"taps": [0.5] * taps, "layout": [0.4], "class token": [1.0]}
    else:
        whole |= {"earlier taps": [0.8] * (taps - 1), "last tap": [1.0], "layout": [0.6]}
    return {
        "local": [1.0] * (1 + taps),  # Colour, and each tap.
        "whole": [*chain(*whole.values())],
        "saliency": [1.0],
        "centre": [4.0],
        "odds_of_whole": [0.7],
    }


def _cells(grid: Tensor, finest: Shape) -> Tensor:
    rows = min(finest[0], grid.shape[1])
    columns = min(finest[1], grid.shape[2])
    return standardise(resample(grid, (rows, columns)))


def _pooled(backbone: Backbone, grid: Tensor) -> Tensor:
    """A convolution's response is strongest on the object, which pooling can use. A token's length is no such sign."""
    return gem(standardise(grid) if backbone.has_tokens else grid)


def _slices(values: Tensor, sizes: Sequence[int] | None = None) -> list[Tensor]:
    """`split` along the last axis, written as slices because WebGPU cannot run a wide Split."""
    parts = []
    start = 0
    for size in sizes or [1] * values.shape[-1]:
        parts.append(values[..., start : start + size])
        start += size
    return parts
