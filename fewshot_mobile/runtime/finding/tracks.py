"""What is remembered of one instance from frame to frame."""

import statistics
from collections import deque
from collections.abc import Sequence

import numpy as np

from fewshot_mobile.runtime.finding.boxes import Boxes, middle
from fewshot_mobile.runtime.finding.finder import UNSEEN_ODDS, Hit
from fewshot_mobile.runtime.heads.protocol import Array

KEPT_ABOVE = -2.0
"""The odds that make a place worth looking at again. They are below even, so that a doubtful thing is watched too."""
_SURE_FROM = 1.0
_WORTH_CONFIRMING = -1.0
_MOVING_FROM = 0.08  # of a box's longer side, in a frame
_LOOKS = 3  # The median of three is what no single frame can sway.
_SCANS = 3  # A place lies in several tiles, and only some of them show it at a size that the scan can see.
_SPEED_GAIN = 0.5  # How much of a box's correction is put down to the thing's own motion, and not to noise.


class Track:
    def __init__(self, hit: Hit, heat: Array, earlier_odds: Sequence[float] = (UNSEEN_ODDS,)) -> None:
        """`heat` is the scan's at that place, for each sought object."""
        self.label = hit.label
        self.box = hit.box
        self.frames_unseen = 0
        """Since its last closer look."""
        self._speed: Boxes = np.zeros(4)  # a frame, apart from the camera's
        self._odds = deque([*earlier_odds, hit.odds], _LOOKS)
        self._heats = deque([heat], _SCANS)

    @property
    def hit(self) -> Hit:
        return Hit(self.label, statistics.median_low(self._odds), self.box)

    @property
    def heat(self) -> Array:
        most: Array = np.max(self._heats, 0)
        return most

    @property
    def is_gone(self) -> bool:
        return max(list(self._odds)[-2:]) < KEPT_ABOVE

    @property
    def is_missed(self) -> bool:
        """Whether it was looked for in this frame, in vain."""
        return self.frames_unseen == 0 and self._odds[-1] < KEPT_ABOVE

    @property
    def is_missing(self) -> bool:
        """Whether it is taken to be there, but its last look did not show it."""
        return self._odds[-1] < KEPT_ABOVE and self.hit.odds > 0

    @property
    def is_undecided(self) -> bool:
        """Whether its last two looks disagree, so that the next decides."""
        return (self._odds[-1] > 0) != (self._odds[-2] > 0)

    @property
    def is_sure(self) -> bool:
        return self.hit.odds >= _SURE_FROM and self._odds[-1] > 0

    @property
    def is_settled(self) -> bool:
        """Whether another look at the same view is unlikely to change what is known of it."""
        is_unconfirmed = len(self._odds) < _LOOKS and self._odds[-1] > _WORTH_CONFIRMING
        is_moving = np.abs(self._speed).max() > _MOVING_FROM * (self.box[2:] - self.box[:2]).max()
        return not (is_unconfirmed or is_moving or self.is_undecided)

    def move(self, shift: Boxes) -> None:
        """On to the next frame. `shift` is the camera's."""
        self.box = self.box + shift + self._speed
        self.frames_unseen += 1

    def note_scan(self, heat: Array, box: Boxes | None) -> None:
        """`box` is where the scan puts it. A closer look sees too little round a thing to tell that it has grown."""
        self._heats.append(heat)
        if box is not None:
            self._correct(box)

    def note_look(self, hit: Hit | None) -> None:
        """A look that does not show the object says nothing of its box."""
        self._odds.append(hit.odds if hit else UNSEEN_ODDS)
        if hit and hit.odds >= KEPT_ABOVE:
            self._correct(hit.box)
        else:
            self._speed = np.zeros(4)
        self.frames_unseen = 0

    def jump(self, hit: Hit, heat: Array) -> None:
        """It was missed in this frame because it has moved to there."""
        self._correct(hit.box)
        self._odds[-1] = hit.odds
        self._heats.append(heat)

    def _correct(self, box: Boxes) -> None:
        error = np.tile(middle(box) - middle(self.box), 2)
        self._speed = self._speed + _SPEED_GAIN * error / max(self.frames_unseen, 1)
        self.box = box
