"""The trunk graph, with its outputs for the teaching photos. They do not depend on the task, so they are kept."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.learning.spooled_tensors import Floats, SpooledTensors, new_spool
from fewshot_mobile.runtime.learning.teaching_set import TeachingPhoto
from fewshot_mobile.runtime.photos.images import Pixels, prepare
from fewshot_mobile.runtime.photos.levelling import levelled_pixels
from fewshot_mobile.support.prefetch import prefetched
from fewshot_mobile.support.spool import Spool

CACHE_BYTES = 2 << 30

TrunkOutputs = Mapping[str, Floats]


class Trunk:
    """Outputs are kept until their budget is spent, and a photo whose outputs are kept is not decoded again.

    Evicting old ones would be worse: learning reads all the photos in turn, so each would go just before it was needed.
    """

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._kept: dict[str, SpooledTensors] = {}
        self._spool = new_spool()
        bytes_a_photo = sum(4 * math.prod(spec.shape) for spec in bundle.manifest.graphs["trunk"].outputs)
        self._room = CACHE_BYTES // max(bytes_a_photo, 1)

    def run(self, pixels: Pixels) -> TrunkOutputs:
        """Keeps nothing, so any thread may call it."""
        return self._bundle.run("trunk", {"photo": pixels[None]})

    def levelled(self, pixels: Pixels) -> Pixels:
        """A whole photo, as this bundle sees it."""
        return levelled_pixels(pixels) if self._bundle.manifest.finder else pixels

    def run_and_keep(self, key: str, pixels: Pixels) -> TrunkOutputs:
        if key in self._kept:
            return self._kept[key]
        outputs = self.run(self.levelled(pixels))
        if len(self._kept) < self._room:
            self._kept[key] = SpooledTensors(self._spool, key, outputs)
        return outputs

    def outputs_of(self, photo: TeachingPhoto) -> TrunkOutputs:
        return self._outputs(photo, self._pixels_unless_kept(photo))

    def in_turn(self, photos: Sequence[TeachingPhoto]) -> Iterator[TrunkOutputs]:
        """Each photo's outputs, while the next photos are decoded on other threads."""
        for photo, pixels in zip(photos, prefetched(self._pixels_unless_kept, photos), strict=True):
            yield self._outputs(photo, pixels)

    def all_at_once(self, photos: Sequence[TeachingPhoto]) -> list[TrunkOutputs]:
        """For work that passes over the photos many times. What is past the budget lasts as long as the list."""
        spool = Spool(in_memory=0)
        return [
            self._kept.get(photo.key) or SpooledTensors(spool, str(place), outputs)
            for place, (photo, outputs) in enumerate(zip(photos, self.in_turn(photos), strict=True))
        ]

    def keep_only(self, keys: Collection[str]) -> None:
        for key in self._kept.keys() - keys:
            self._kept.pop(key).discard()

    def _pixels_unless_kept(self, photo: TeachingPhoto) -> Pixels | None:
        if photo.key in self._kept:
            return None
        return prepare(photo.read(), self._bundle.manifest.photo.size)

    def _outputs(self, photo: TeachingPhoto, pixels: Pixels | None) -> TrunkOutputs:
        return self._kept[photo.key] if pixels is None else self.run_and_keep(photo.key, pixels)
