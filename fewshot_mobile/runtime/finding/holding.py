"""Tells when a hand-held camera only shakes, and still shows the view that was last looked at. It takes no network."""

from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_mobile.runtime.finding.stillness import SAME_WITHIN, SIDE, Thumbnail

REACH = 2
"""In cells: how far a part of the view may stray from where the camera's shift and roll put it. A hand also nods."""
ROLLS = (0, 1 / 24, -1 / 24, 1 / 12, -1 / 12)
"""In radians. The camera's is the one that fits the whole view best, so a thing that moves passes for no roll."""
MOST_DRIFT = 0.1
"""As a share of the frame. Beyond it, too much of the view has never been scanned."""
MOST_RESTS = 4
"""In a row. In clutter, a small thing may come or go and leave the view the same."""
_INNER = SIDE - 2 * REACH

Shift = NDArray[np.float64]
"""Across and down, as shares of the frame."""


class _Pairs(NamedTuple):
    """The cells of two thumbnails that show the same places. They are counted row by row, `REACH` in from the edge."""

    here: NDArray[np.intp]
    there: NDArray[np.intp]


class Holding:
    def __init__(self, first: Thumbnail, tiles: int) -> None:
        self._tiles = tiles
        self.tiles_owed = tiles
        """How many more must be scanned for the scan to have come round in this view."""
        self._looked_at = first
        self._rests = 0
        self._since_look: Shift = np.zeros(2)
        self._since_new_view: Shift = np.zeros(2)

    def may_rest_at(self, thumbnail: Thumbnail, shift: Shift) -> bool:
        """On to the next frame. Unless `note_look` follows, it counts as a rest."""
        self._rests += 1
        self._since_look = self._since_look + shift
        self._since_new_view = self._since_new_view + shift
        has_drifted = np.abs(self._since_new_view).max() > MOST_DRIFT
        if has_drifted or not _is_same_view(self._looked_at, thumbnail, self._since_look):
            self._since_new_view = np.zeros(2)
            self.tiles_owed = self._tiles
            return False
        return self._rests <= MOST_RESTS

    def note_look(self, thumbnail: Thumbnail, tiles_scanned: int) -> None:
        self._looked_at = thumbnail
        self._rests = 0
        self._since_look = np.zeros(2)
        self.tiles_owed = max(self.tiles_owed - tiles_scanned, 0)


def _is_same_view(earlier: Thumbnail, later: Thumbnail, shift: Shift) -> bool:
    # Shifts come in half cells. The extra quarter keeps rounding errors from deciding which way those go.
    across, down = np.floor(shift * SIDE + 0.75).astype(int).tolist()
    roll = min(ROLLS, key=lambda roll: _misfit(earlier, later, _pairs(across, down, roll)))
    forwards, backwards = _pairs(across, down, roll), _pairs(-across, -down, -roll)
    return _is_explained(earlier, later, forwards) and _is_explained(later, earlier, backwards)


@lru_cache(maxsize=256)
def _pairs(across: int, down: int, roll: float) -> _Pairs:
    steps = np.arange(_INNER)
    sways = np.round(roll * (steps - (_INNER - 1) / 2)).astype(int)
    rows = steps[:, None] + down + sways
    columns = steps + across - sways[:, None]
    is_shared = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < _INNER)
    return _Pairs(np.flatnonzero(is_shared), (rows * _INNER + columns)[is_shared])


def _misfit(picture: Thumbnail, other: Thumbnail, pairs: _Pairs) -> float:
    own = _at(pairs.here, picture[REACH:-REACH, REACH:-REACH])
    others = _at(pairs.there, other[REACH:-REACH, REACH:-REACH])
    return int(np.abs(own - others).sum()) / max(len(own), 1)


def _is_explained(picture: Thumbnail, other: Thumbnail, pairs: _Pairs) -> bool:
    """Whether the mean of each 3 by 3 cells lies among the levels that the other has near there."""
    side = 2 * REACH + 1
    edge = REACH - 1
    sums = _at(pairs.here, _over_squares(np.add, picture[edge:-edge, edge:-edge], 3))
    least = _at(pairs.there, _over_squares(np.minimum, other, side)) - SAME_WITHIN
    most = _at(pairs.there, _over_squares(np.maximum, other, side)) + SAME_WITHIN
    return bool(((9 * least <= sums) & (sums <= 9 * most)).all())


def _at(places: NDArray[np.intp], inner: Thumbnail) -> Thumbnail:
    return inner.reshape(-1, 3).take(places, 0)


def _over_squares(operation: np.ufunc, cells: Thumbnail, side: int) -> Thumbnail:
    count = len(cells) - side + 1
    strips = reduce(operation, (cells[top : top + count] for top in range(side)))
    return reduce(operation, (strips[:, left : left + count] for left in range(side)))
