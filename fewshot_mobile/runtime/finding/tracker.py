"""Keeps up with a stream of frames: looks again where things last were, and scans the rest a part at a time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from fewshot_mobile.runtime.finding import cutting
from fewshot_mobile.runtime.finding.boxes import Boxes, clipped, leap, overlap, share_inside
from fewshot_mobile.runtime.finding.candidates import (
    SAME_CROP_ABOVE,
    STRONG_HEAT,
    Candidate,
    HeatMap,
    candidates_in,
    places_to_look,
)
from fewshot_mobile.runtime.finding.finder import Finder, Hit, are_one, distinct
from fewshot_mobile.runtime.finding.graphs import QUARTERS
from fewshot_mobile.runtime.finding.holding import Holding
from fewshot_mobile.runtime.finding.motion import CameraMotion
from fewshot_mobile.runtime.finding.rota import IN_TILE_ABOVE, Rota
from fewshot_mobile.runtime.finding.stillness import Stillness, thumbnail_of
from fewshot_mobile.runtime.finding.tracks import KEPT_ABOVE, Track
from fewshot_mobile.runtime.heads.protocol import Array

CALLS_A_FRAME = 3  # of the trunk, shared between tiles and closer looks
NEW_PLACES = 2  # The looks of a frame that tracks may not take, so that a crowded scene still lets things enter.
IN_VIEW_ABOVE = 0.25
WHOLE_ABOVE = 0.98
LONGEST_JUMP = 3.0  # times a box's longer side


class Tracker:
    """Starts with a full search of `first`. Every later frame must be of its size."""

    def __init__(self, finder: Finder, first: Image.Image) -> None:
        self.size = first.size
        self._finder = finder
        self._motion = CameraMotion(first)
        tiles = cutting.tiles_of(first, finder.side)
        self._rota = Rota(len(tiles))
        thumbnail = thumbnail_of(first)
        self._stillness = Stillness(thumbnail, len(tiles))
        self._holding = Holding(thumbnail, len(tiles))
        heat_map = finder.scan(tiles, first.size)
        self.hits = finder.verify(first, heat_map)
        """Of the latest frame. Best first, with at least one for each sought object."""
        kept = [hit for hit in self.hits if hit.odds >= KEPT_ABOVE]
        self._tracks = [Track(hit, heat_map.heat_at(hit.box), earlier_odds=[hit.odds] * 2) for hit in kept]

    def advance(self, image: Image.Image) -> None:
        thumbnail = thumbnail_of(image)
        if self._stillness.rests_at(thumbnail):
            return
        shift = self._motion.shift_to(image)
        if self._holding.may_rest_at(thumbnail, shift[:2] / self.size) and self._can_wait(shift):
            self._carry(shift)
            return
        self._move_tracks(shift)
        look_calls = 1 if len(self._tracks) + NEW_PLACES <= QUARTERS else 2
        every_tile = cutting.tiles_of(image, self._finder.side)
        tiles = self._rota.next(every_tile, self._tracks, CALLS_A_FRAME - look_calls, self._is_locked)
        self._holding.note_look(thumbnail, len(tiles))
        self._search(image, tiles, look_calls * QUARTERS)

    @property
    def _is_locked(self) -> bool:
        """Whether every sought object is surely in view, so that a scan could only find copies."""
        return len({track.label for track in self._tracks if track.is_sure}) == self._finder.sought

    def _can_wait(self, shift: Boxes) -> bool:
        """A steady camera rests by its own rule, which sees smaller changes."""
        if self._stillness.is_steady or (self._holding.tiles_owed and not self._is_locked):
            return False
        return all(track.is_settled and self._is_in_view(track.box + shift) for track in self._tracks)

    def _is_in_view(self, box: Boxes) -> bool:
        return bool(share_inside(box, np.array([0, 0, *self.size], np.float32)) > IN_VIEW_ABOVE)

    def _carry(self, shift: Boxes) -> None:
        for track in self._tracks:
            track.box = track.box + shift
        self._answer(self.hits)

    def _answer(self, guesses: Sequence[Hit]) -> None:
        tracked = {track.label for track in self._tracks}
        hits = [replace(track.hit, box=clipped(track.box, self.size)) for track in self._tracks]
        self.hits = distinct(hits + [hit for hit in guesses if hit.label not in tracked])

    def _search(self, image: Image.Image, tiles: Sequence[cutting.Tile], looks: int) -> None:
        heat_map = self._finder.scan(tiles, self.size)
        candidates = candidates_in(heat_map) if tiles else []
        for track in self._tracks:
            self._note_scan(track, tiles, heat_map, candidates)

        new_places = self._new_places(candidates)[: max(looks - len(self._tracks), NEW_PLACES)]
        in_turn = sorted(self._tracks, key=lambda track: -track.frames_unseen - 2 * track.is_undecided)
        self._look(image, in_turn[: looks - len(new_places)], new_places, heat_map)

        self._drop_tracks()
        self._answer([self._finder.unseen(candidate) for candidate in candidates if candidate.is_best])

    def _move_tracks(self, shift: Boxes) -> None:
        for track in self._tracks:
            track.move(shift)
        self._tracks = [track for track in self._tracks if self._is_in_view(track.box)]
        for track in self._tracks:
            track.box = clipped(track.box, self.size)

    def _note_scan(
        self, track: Track, tiles: Sequence[cutting.Tile], heat_map: HeatMap, candidates: Sequence[Candidate]
    ) -> None:
        share = max((share_inside(track.box, tile.region) for tile in tiles), default=0)
        if share > IN_TILE_ABOVE:
            strong = [self._finder.unseen(each) for each in candidates if each.heat >= STRONG_HEAT]
            boxes = [hit.box for hit in strong if share > WHOLE_ABOVE and _is_of(hit, track)]
            track.note_scan(
                heat_map.heat_at(track.box), max(boxes, key=lambda box: overlap(box, track.box), default=None)
            )

    def _new_places(self, candidates: Sequence[Candidate]) -> list[Boxes]:
        untracked = [candidate for candidate in candidates if not self._is_tracked(candidate)]
        return places_to_look(untracked, self._finder.looks_a_call)

    def _is_tracked(self, candidate: Candidate) -> bool:
        hit = self._finder.unseen(candidate)
        return any(
            overlap(track.box, hit.box) > SAME_CROP_ABOVE or (_is_of(hit, track) and not track.is_missing)
            for track in self._tracks
        )

    def _look(
        self, image: Image.Image, tracks: Sequence[Track], new_places: Sequence[Boxes], heat_map: HeatMap
    ) -> None:
        heats = [track.heat for track in tracks] + [heat_map.heat_at(place) for place in new_places]
        looks = self._finder.look(image, [*(track.box for track in tracks), *new_places])
        hits = [self._finder.hits_of(look, heat) for look, heat in zip(looks, heats, strict=True)]
        for track, own in zip(tracks, hits, strict=False):
            track.note_look(next((hit for hit in own if hit.label == track.label), None))
        promising = [
            (hit, heat) for own, heat in zip(hits, heats, strict=True) for hit in own if hit.odds >= KEPT_ABOVE
        ]
        for hit, heat in sorted(promising, key=lambda each: -each[0].odds):
            self._take_in(hit, heat)

    def _take_in(self, hit: Hit, heat: Array) -> None:
        """A hit is a known thing, or one that was missed because it has moved, or else a new one."""
        if any(_is_of(hit, track) and not track.is_missed for track in self._tracks):
            return
        missed = [track for track in self._tracks if track.label == hit.label and track.is_missed]
        nearest = min(missed, key=lambda track: leap(track.box, hit.box), default=None)
        if nearest and leap(nearest.box, hit.box) < LONGEST_JUMP:
            nearest.jump(hit, heat)
        else:
            self._tracks.append(Track(hit, heat))

    def _drop_tracks(self) -> None:
        """Those that are gone, and the worse of two that have come to rest on one thing."""
        kept: list[Track] = []
        for track in sorted(self._tracks, key=lambda track: -track.hit.odds):
            if not track.is_gone and not any(_is_of(track.hit, better) for better in kept):
                kept.append(track)
        self._tracks = kept


def _is_of(hit: Hit, track: Track) -> bool:
    return hit.label == track.label and bool(are_one(track.box, hit.box))
