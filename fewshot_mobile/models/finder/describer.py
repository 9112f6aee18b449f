"""The part of the finder that knows nothing of what was taught: it describes cells, and the subject of a crop."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fewshot_mobile.models.finder import grids
from fewshot_mobile.models.layers.pooling import standardise
from fewshot_mobile.models.layers.whitening import whiten

HINTS = 6
_HIDDEN_SHARE = 2  # of the cell size
_CONTEXT_WIDTH = 48
_COLOUR_WEIGHT = 0.5
_WHITENING_POWER = 0.3
_PORTRAIT_COLOUR = 0.5
_LARGEST_COLOUR = 2.0  # Dividing by it keeps the cubes within float16.


class Cells(NamedTuple):
    """Both are [pictures, rows, columns, channels]."""

    vectors: Tensor
    """Unit vectors, which are alike on one thing however it is turned, lit or placed."""
    layout: Tensor

    @property
    def photo_subject(self) -> Tensor:
        """The logit that a cell lies on the subject of a teaching photo."""
        return self.layout[..., 0]

    @property
    def crop_subject(self) -> Tensor:
        """The same for a picture of four crops, each with its own subject."""
        return self.layout[..., 1]

    @property
    def reaches(self) -> Tensor:
        """To the edges of whatever thing a cell lies on."""
        return self.layout[..., 2:6]

    @property
    def hints(self) -> Tensor:
        """Whatever else helps to locate."""
        return self.layout[..., 6:]

    def quarters(self) -> "Cells":
        return Cells(grids.quarters(self.vectors), grids.quarters(self.layout))


class Describer(nn.Module):
    positions: Tensor

    def __init__(self, channels: int, side: int, cell_size: int) -> None:
        super().__init__()
        self.projection = nn.Linear(channels, cell_size)
        self.neighbours = grids.GridConv(cell_size, groups=cell_size)
        self.correction = grids.small_network(cell_size, _HIDDEN_SHARE * cell_size, cell_size)
        self.context = grids.ContextNetwork(cell_size, _CONTEXT_WIDTH, 6 + HINTS, dilations=(1, 2, 3))
        self.position = nn.Linear(2, _CONTEXT_WIDTH)
        self.middle_prior = nn.Parameter(torch.tensor([2.0, 3.0]))  # of a photo's subject, and of a crop's
        self.boxes = grids.BoxDecoder(side)
        with torch.no_grad():
            self.neighbours.weight.mul_(0.3)[:, 0, 1, 1] += 1

        positions = torch.stack([grids.off_middle(side), grids.off_middle(side // 2).repeat(2, 2)], -1)
        self.register_buffer("positions", positions - 0.6, persistent=False)

    def forward(self, features: Tensor) -> Cells:
        """`features` is [pictures, side, side, channels], from the trunk."""
        hidden = standardise(self.projection(features))
        layout = self.context(hidden, self.position(self.positions))
        subjects = layout[..., :2] - self.middle_prior * self.positions
        corrected = hidden + self.correction(self.neighbours(hidden))
        vectors = grids.unit(corrected * corrected.shape[-1] ** -0.5)
        return Cells(vectors, torch.cat([subjects, layout[..., 2:]], -1))

    def subject_box(self, photos: Cells) -> Tensor:
        """[photos, 4]."""
        return grids.voted(self.boxes(photos.reaches), grids.squared_chance(photos.photo_subject))

    def views(self, crops: Cells) -> Tensor:
        """[crops, cell size]: a unit vector for the subject of each."""
        return grids.unit(_pooled(crops.vectors, crops.crop_subject.flatten(1).sigmoid()))

    def subject_view(self, photos: Cells) -> Tensor:
        """As `views`, for the subjects of whole photos."""
        return grids.unit(_pooled(photos.vectors, grids.squared_chance(photos.photo_subject)))

    def portrait(self, turns: Cells, views: Tensor, colours: Tensor) -> Tensor:
        """[1, cell size + colours]: one crop's mean over its four turns, with its colours as they are.

        Cells are trained to forgive a change of light, and so blur the shades that tell look-alikes apart.
        """
        shown = colours.relu() / _LARGEST_COLOUR
        cubes = _pooled(shown * shown * shown, turns.crop_subject.flatten(1).sigmoid())
        shades = standardise(cubes.mean(0, keepdim=True).clamp_min(1e-4).pow(1 / 3))
        parts = [views.mean(0, keepdim=True), shades * (_PORTRAIT_COLOUR / shades.shape[1] ** 0.5)]
        return grids.unit(torch.cat(parts, 1))

    @torch.no_grad()
    def initialise(self, features: Tensor, sizes: list[int]) -> None:
        """Starts the projection as partly whitened principal components. `sizes` are of colour, then of each depth."""
        weights = torch.cat([torch.full([size], size**-0.5) for size in sizes])
        weights[: sizes[0]] *= _COLOUR_WEIGHT
        rows = features.flatten(0, 2)[::5].float().cpu() * weights
        matrix, mean = whiten(rows, self.projection.out_features, _WHITENING_POWER)
        self.projection.load_state_dict({"weight": matrix * weights, "bias": -(matrix * mean).sum(1)})


def _pooled(grid: Tensor, weights: Tensor) -> Tensor:
    """[pictures, channels]: the mean of each picture's cells by `weights` [pictures, cells]."""
    weights = weights[:, None] + 1e-3
    return ((weights / weights.sum(-1, keepdim=True)) @ grid.flatten(1, 2))[:, 0]
