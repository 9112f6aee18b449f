"""Chooses the tiles that each frame of a stream scans."""

from collections.abc import Sequence

from fewshot_mobile.runtime.finding.boxes import Boxes, leap, share_inside
from fewshot_mobile.runtime.finding.cutting import Tile
from fewshot_mobile.runtime.finding.tracks import Track

IN_TILE_ABOVE = 0.8
LOCKED_CYCLE = 3
"""Frames: one scans round the best track, since only a scan tells that it has grown.

One scans nothing, and one takes the next tile in turn, where a copy may be.
"""


class Rota:
    def __init__(self, tiles: int) -> None:
        self._in_turn = list(range(tiles))
        self._frames_locked = 0

    def next(self, tiles: Sequence[Tile], tracks: Sequence[Track], count: int, is_locked: bool) -> list[Tile]:
        """Those that have waited longest, after one in which a thing has just gone missing. `tracks` are best first."""
        first = [track for track in tracks if track.is_missing][:1]
        self._frames_locked = self._frames_locked + 1 if is_locked and not first else 0
        if self._frames_locked:
            step = self._frames_locked % LOCKED_CYCLE
            first = [tracks[0]] if step == 1 else []
            count = 0 if step == 2 else 1
        chosen = list(dict.fromkeys([_tile_round(track.box, tiles) for track in first] + self._in_turn))[:count]
        self._in_turn = [number for number in self._in_turn if number not in chosen] + chosen
        return [tiles[number] for number in chosen]


def _tile_round(box: Boxes, tiles: Sequence[Tile]) -> int:
    """The part with the box nearest its middle, or the whole frame if no part holds the box."""
    nearest = min(range(1, len(tiles)), key=lambda number: leap(box, tiles[number].region))
    return nearest if share_inside(box, tiles[nearest].region) > IN_TILE_ABOVE else 0
