"""Parameter-free ways to describe a feature map. Each stays within the range of float16."""

import torch
from torch import Tensor, nn
from torch.nn import functional

COLOUR_LEVELS = 5

Shape = tuple[int, int]
"""Rows and columns, of pixels or of cells."""


def as_shape(size: int | Shape) -> Shape:
    """One number is the side of a square."""
    return (size, size) if isinstance(size, int) else size


def standardise(features: Tensor) -> Tensor:
    """Zero mean and unit variance along the last axis, by the one operation that every runtime fuses."""
    return functional.layer_norm(features, features.shape[-1:])


def gem(grid: Tensor) -> Tensor:
    """Generalised-mean pooling with p = 3 (Radenovic et al., 2019): [photos, rows, columns, C] -> [photos, C]."""
    cells = grid.flatten(1, 2).relu()
    top = cells.detach().amax(1).clamp_min(0.01)  # Dividing by it keeps the cubes from overflowing.
    scaled = cells / top[:, None]
    cubes = (scaled * scaled * scaled).mean(1).float().clamp_min(1e-4)
    return standardise(top * cubes.pow(1 / 3))


def resample(grid: Tensor, shape: Shape) -> Tensor:
    """Gives [photos, rows, columns, C] another number of rows and columns."""
    _, rows, columns, _ = grid.shape
    if (rows, columns) == shape:
        return grid
    maps = grid.permute(0, 3, 1, 2)
    factor = rows // shape[0]
    if (rows, columns) == (factor * shape[0], factor * shape[1]):
        maps = functional.avg_pool2d(maps, factor)
    else:
        maps = functional.interpolate(maps, size=shape, mode="bilinear")
    return maps.permute(0, 2, 3, 1)


def cell_centres(shape: Shape, device: torch.device | None = None) -> Tensor:
    """[rows * columns, 2]: x and y of each cell from 0 to 1, row by row."""
    down, across = ((torch.arange(count, device=device) + 0.5) / count for count in shape)
    return torch.cartesian_prod(down, across).flip(1)


class ColourHistogram(nn.Module):
    """A soft RGB histogram for each cell. Backbones are trained to ignore colour, and look-alikes differ by it."""

    channels = COLOUR_LEVELS**3
    select: Tensor
    levels: Tensor
    combine: Tensor

    def __init__(self, grid: Shape) -> None:
        super().__init__()
        self.grid = grid
        levels = torch.arange(COLOUR_LEVELS)
        bins = torch.cartesian_prod(levels, levels + COLOUR_LEVELS, levels + 2 * COLOUR_LEVELS)
        select = torch.eye(3).repeat_interleave(COLOUR_LEVELS, 1) * (COLOUR_LEVELS - 1)
        self.register_buffer("select", select, persistent=False)
        self.register_buffer("levels", levels.repeat(3).float(), persistent=False)
        self.register_buffer("combine", functional.one_hot(bins).sum(1).T / 1.6, persistent=False)

    def forward(self, colours: Tensor) -> Tensor:
        """[photos, 3, height, width] from 0 to 1 -> [photos, rows, columns, bins]."""
        rows, columns = self.grid
        samples = resample(colours.permute(0, 2, 3, 1), (2 * rows, 2 * columns))
        gaps = (samples @ self.select - self.levels).abs()
        return resample((1 - gaps @ self.combine).relu(), self.grid)
