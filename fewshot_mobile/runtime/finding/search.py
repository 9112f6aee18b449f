"""A search for some named objects, in the user's terms: photos in, names and pixels out."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.finding.finder import FRAME_SIDE, Finder, Hit
from fewshot_mobile.runtime.heads.maths import sigmoid
from fewshot_mobile.runtime.heads.protocol import RunGraph, State
from fewshot_mobile.runtime.photos import videos
from fewshot_mobile.runtime.photos.images import Decoded, PhotoSource, decode_photo
from fewshot_mobile.runtime.photos.levelling import levelled
from fewshot_mobile.runtime.results import Found, box_in_pixels
from fewshot_mobile.support.errors import FsmError


class Search:
    """`names` has every taught object, by label."""

    def __init__(
        self,
        manifest: Manifest,
        run: RunGraph,
        state: State,
        names: Sequence[str],
        sought: Collection[str],
        strictness: float,
    ) -> None:
        labels = [label for label, name in enumerate(names) if name in sought]
        if not labels:
            raise FsmError("there is nothing to find; name an object that has photos, or give no names to seek all")
        self.finder = Finder(manifest, run, state, labels)
        self._names = names
        self._strictness = strictness

    def find(self, photo: PhotoSource | Decoded) -> list[Found]:
        frame = read_frame(photo)
        return self.announced(self.finder.find(frame.image), frame)

    def announced(self, hits: Iterable[Hit], frame: Decoded) -> list[Found]:
        """The hits that reach the strictness, in pixels of the original."""
        found = []
        for hit in hits:
            match = float(sigmoid(np.array(hit.odds)))
            if match >= self._strictness:
                left, top, right, bottom = (hit.box / (2 * frame.image.size)).tolist()
                box = box_in_pixels((left, top, right - left, bottom - top), frame.size)
                found.append(Found(self._names[hit.label], match, box))
        return found


def read_frame(photo: PhotoSource | Decoded) -> Decoded:
    if isinstance(photo, str | os.PathLike) and videos.is_video(Path(photo)):
        raise FsmError(f"{os.fspath(photo)} is a video; use `recognizer.follow().watch(video)`, which gives times too")
    frame = photo if isinstance(photo, Decoded) else decode_photo(photo, FRAME_SIDE)
    return Decoded(levelled(frame.image), frame.size)
