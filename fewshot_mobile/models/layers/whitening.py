"""Whitening: by principal components, to start a learned projection, and by Woodbury's identity, in a head."""

import torch
from torch import Tensor


def whiten(rows: Tensor, size: int, power: float) -> tuple[Tensor, Tensor]:
    """The matrix [size, C] and mean [C] that map `rows` to their leading components, at unit variance on average.

    Each component is divided by its variance to the `power`: 0.5 whitens fully.
    """
    mean = rows.mean(0)
    centred = (rows - mean).double()
    variances, directions = torch.linalg.eigh(centred.T @ centred / len(rows))
    variances = variances.flip(0)[:size].clamp_min(1e-4 * variances.max().clamp_min(1e-8))
    matrix = torch.zeros(size, rows.shape[1], dtype=torch.float64)
    matrix[: len(variances)] = (directions.flip(1)[:, :size] * variances**-power).T
    return (matrix / (variances ** (1 - 2 * power)).mean().sqrt()).float(), mean


def woodbury_basis(rows: Tensor, ridge: float, relative_ridge: Tensor | None = None) -> Tensor:
    """B such that I - B'B is r (R'R + r I)^-1, for `rows` R. It costs the cube of the shorter side of R.

    r is `ridge`, plus `relative_ridge` times the mean squared length of a row.
    """
    # MPS has no float64, and a system this small costs nothing to move.
    device = torch.device("cpu") if rows.is_mps else rows.device
    wide = rows.to(device).double()
    shrinkage: Tensor | float = ridge
    if relative_ridge is not None:
        shrinkage = relative_ridge.to(device) * (wide**2).sum() / len(wide) + ridge
    if len(wide) > wide.shape[1]:  # Fewer rows with the same scatter.
        wide = torch.linalg.cholesky_ex(wide.T @ wide + 1e-6 * torch.eye(wide.shape[1], device=device)).L.T
    # The ridge makes the factor exist, and checking that would wait for a GPU.
    factor = torch.linalg.cholesky_ex(wide @ wide.T + shrinkage * torch.eye(len(wide), device=device)).L
    basis: Tensor = torch.linalg.solve_triangular(factor, wide, upper=False)
    return basis.float().to(rows.device)
