"""Tells when a hand-held camera only shakes, and still shows the view that was last looked at. It takes no network."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fewshot_mobile.runtime.finding.stillness import SAME_WITHIN, SIDE, Thumbnail

REACH = 2
"""In cells: how far a part of the view may stray from where the camera's shift puts it. A hand also rolls and nods."""
MOST_DRIFT = 0.1
"""As a share of the frame. Beyond it, too much of the view has never been scanned."""
MOST_RESTS = 4
"""In a row. In clutter, a small thing may come or go and leave the view the same."""

Shift = NDArray[np.float64]
"""Across and down, as shares of the frame."""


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
    before = earlier[_shared(-down), _shared(-across)]
    after = later[_shared(down), _shared(across)]
    return _is_explained(before, after) and _is_explained(after, before)


def _shared(steps: int) -> slice:
    return slice(max(steps, 0), SIDE + min(steps, 0))


def _is_explained(picture: Thumbnail, other: Thumbnail) -> bool:
    """Whether the mean of each 3 by 3 cells lies among the levels that the other has near there."""
    side = 2 * REACH + 1
    edge = REACH - 1
    sums = _over_squares(np.add, picture[edge:-edge, edge:-edge], 3)
    least = _over_squares(np.minimum, other, side) - SAME_WITHIN
    most = _over_squares(np.maximum, other, side) + SAME_WITHIN
    return bool(((9 * least <= sums) & (sums <= 9 * most)).all())


def _over_squares(operation: np.ufunc, cells: Thumbnail, side: int) -> Thumbnail:
    for axis in (0, 1):
        cells = operation.reduce(sliding_window_view(cells, side, axis), -1)
    return cells
