"""Teaching, for the finder: crop each photo round its subject, and describe that crop at several turns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import ImageStat

from fewshot_mobile.runtime.bundle.manifest import Shapes
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.finding import cutting, graphs
from fewshot_mobile.runtime.finding.subjects import Corners, Subjects
from fewshot_mobile.runtime.heads.protocol import ANY_SIZE, NONE, Array, State
from fewshot_mobile.runtime.learning.recall import Entries, Recalled, Topic, nothing
from fewshot_mobile.runtime.learning.teaching_set import TeachingPhoto, TeachingSet
from fewshot_mobile.runtime.learning.trunk import Trunk
from fewshot_mobile.runtime.photos.images import Pixels
from fewshot_mobile.runtime.photos.levelling import levelled
from fewshot_mobile.runtime.results import Progress
from fewshot_mobile.support.prefetch import prefetched

MARGIN = 1.15
MOST_PHOTOS = 24
"""Of one object, and of "none of these". They are sorted by hash, so the first are a fair sample."""
# Each crop is seen at four right angles. These are added to them, in degrees, so that no turn is far from a view.
_ANGLES_OF_ONE_PHOTO = (0.0, 30.0, 60.0)
_ANGLES_OF_TWO_PHOTOS = (0.0, 45.0)
_ANGLES_IN_TURN = (0.0, 45.0, 0.0, 22.5, 67.5)


@dataclass(frozen=True)
class _Crop:
    photo: TeachingPhoto
    subject: Corners
    angle: float

    @property
    def key(self) -> tuple[str, Corners, float]:
        return self.photo.key, self.subject, self.angle


class ViewMaker:
    """What a crop gives is kept for as long as its photo is taught, so that more teaching repeats little."""

    def __init__(self, bundle: Bundle, trunk: Trunk, recalled: Recalled = nothing) -> None:
        manifest = bundle.manifest
        self._bundle = bundle
        self._recalled = recalled
        self._trunk = trunk
        self._side = manifest.photo.size // 2
        self._most_views, self._view_size = manifest.graphs[graphs.LOCATE].input_shapes["views"]
        self._portrait_size = manifest.graphs[graphs.CELLS].output_shapes["portrait"][1]
        self._most_photos = min(MOST_PHOTOS, self._most_views // graphs.QUARTERS)
        self.subjects = Subjects(bundle, trunk)
        self._kept: dict[tuple[str, Corners, float], tuple[Array, Array]] = {}
        self._greens: dict[str, float] = {}
        self._rows: dict[Topic, State] = {}  # of the last state

    def keep_only(self, keys: Collection[str]) -> None:
        self._kept = {crop: described for crop, described in self._kept.items() if crop[0] in keys}
        self._greens = {key: green for key, green in self._greens.items() if key in keys}
        self._rows = {topic: row for topic, row in self._rows.items() if all(key in keys for key in topic.photos)}
        self.subjects.keep_only(keys)

    def entries(self) -> Entries:
        return self._rows

    def state(self, teaching_set: TeachingSet, progress: Progress) -> State:
        """`views`, and in `counts` how many of them each object has, and then each photo of "none of these".

        `portraits` has a row for every four views.
        """
        groups = self.rows_of(teaching_set)
        topics = [_topic(photos) for photos in groups]
        known = {topic: self._rows.get(topic) or self._recalled(topic) for topic in topics}
        new = {topic: self._crops(photos) for topic, photos in zip(topics, groups, strict=True) if not known[topic]}
        self._describe([crop for crops in new.values() for crop in crops], progress)
        self._rows = {topic: known[topic] or self._row(new[topic]) for topic in topics}
        rows = [self._rows[topic] for topic in topics]
        return {
            "views": np.concatenate([row["views"] for row in rows]),
            "portraits": np.concatenate([row["portraits"] for row in rows]),
            "counts": np.array([len(row["views"]) for row in rows], np.float32),
        }

    def rows_of(self, teaching_set: TeachingSet) -> list[list[TeachingPhoto]]:
        """The photos that take part, for each row of the state."""
        by_label: dict[int, list[TeachingPhoto]] = {}
        for photo in teaching_set.photos:
            by_label.setdefault(photo.label, []).append(photo)
        objects = [by_label[label][: self._most_photos] for label in range(len(teaching_set.names))]
        return objects + [[photo] for photo in by_label.get(NONE, [])[:MOST_PHOTOS]]

    def state_shapes(self, objects: int, none_photos: int) -> Shapes:
        return {
            "views": (ANY_SIZE, self._view_size),
            "portraits": (ANY_SIZE, self._portrait_size),
            "counts": (objects + min(none_photos, MOST_PHOTOS),),
        }

    def accepts(self, state: State) -> bool:
        counts = state["counts"]
        are_sane = (counts >= 1) & (counts <= self._most_views) & (counts % graphs.QUARTERS == 0)
        return bool(are_sane.all() and counts.sum() == len(state["views"]) == graphs.QUARTERS * len(state["portraits"]))

    def _row(self, crops: Sequence[_Crop]) -> State:
        views, portraits = zip(*(self._kept[crop.key] for crop in crops), strict=True)
        return {"views": np.concatenate(views), "portraits": np.concatenate(portraits)}

    def _crops(self, photos: Sequence[TeachingPhoto]) -> list[_Crop]:
        """Of one row."""
        subjects = list(zip(photos, self.subjects.of(photos), strict=True))
        if photos[0].label == NONE:
            return [_Crop(*subjects[0], 0.0)]
        if len(photos) > 2:
            turns = self._ranks(photos) % len(_ANGLES_IN_TURN)
            return [_Crop(*each, _ANGLES_IN_TURN[turn]) for each, turn in zip(subjects, turns, strict=True)]
        angles = _ANGLES_OF_ONE_PHOTO if len(photos) == 1 else _ANGLES_OF_TWO_PHOTOS
        return [_Crop(*each, angle) for each in subjects for angle in angles][: self._most_photos]

    def _ranks(self, photos: Sequence[TeachingPhoto]) -> NDArray[np.intp]:
        """By their mean green. Unlike a hash, that hardly depends on which runtime made the copy."""
        new = [photo for photo in photos if photo.key not in self._greens]
        greens = prefetched(lambda photo: ImageStat.Stat(photo.read()).mean[1], new)
        self._greens |= {photo.key: green for photo, green in zip(new, greens, strict=True)}
        return np.argsort([self._greens[photo.key] for photo in photos], kind="stable").argsort()

    def _describe(self, crops: Sequence[_Crop], progress: Progress) -> None:
        new = [crop for crop in crops if crop.key not in self._kept]
        described = self._bundle.run_each(graphs.CELLS, self._trunk.run_each(prefetched(self._cut, new)))
        for done, (crop, cells) in enumerate(zip(new, described, strict=True), 1):
            self._kept[crop.key] = cells["quarters"], cells["portrait"]
            progress("Looking closely", done, len(new))

    def _cut(self, crop: _Crop) -> Pixels:
        image = levelled(crop.photo.read())
        square = cutting.square_round(np.array(crop.subject) * (2 * image.size), MARGIN)
        return cutting.four_turns(cutting.turned_crop(image, square, self._side, crop.angle))


def _topic(photos: Sequence[TeachingPhoto]) -> Topic:
    return Topic("none" if photos[0].label == NONE else "object", tuple(photo.key for photo in photos))
