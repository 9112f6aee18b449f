"""The trunk graph, with its outputs for the teaching photos. They do not depend on the task, so they are kept."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import tee

from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.learning.recall import Entries, Recalled, Topic, nothing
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

    def __init__(self, bundle: Bundle, recalled: Recalled = nothing) -> None:
        self._bundle = bundle
        self._recalled = recalled
        self._kept: dict[str, SpooledTensors] = {}
        self._spool = new_spool()
        bytes_a_photo = sum(4 * math.prod(spec.shape) for spec in bundle.manifest.graphs["trunk"].outputs)
        self._room = CACHE_BYTES // max(bytes_a_photo, 1)

    def run(self, pixels: Pixels) -> TrunkOutputs:
        """Keeps nothing, so any thread may call it."""
        return self._bundle.run("trunk", {"photo": pixels[None]})

    def run_each(self, pictures: Iterable[Pixels]) -> Iterator[TrunkOutputs]:
        return self._bundle.run_each("trunk", ({"photo": pixels[None]} for pixels in pictures))

    def levelled(self, pixels: Pixels) -> Pixels:
        """A whole photo, as this bundle sees it."""
        return levelled_pixels(pixels) if self._bundle.manifest.finder else pixels

    def run_and_keep(self, photos: Mapping[str, Pixels]) -> Iterator[TrunkOutputs]:
        """`photos` are by their keys."""
        return self._completed(photos, (self._kept.get(key) or self.levelled(photos[key]) for key in photos))

    def outputs_of(self, photo: TeachingPhoto) -> TrunkOutputs:
        return next(self.in_turn([photo]))

    def in_turn(self, photos: Sequence[TeachingPhoto]) -> Iterator[TrunkOutputs]:
        """Each photo's outputs, while the next photos are decoded on other threads."""
        return self._completed([photo.key for photo in photos], prefetched(self._outputs_or_pixels, photos))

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

    def entries(self) -> Entries:
        return {_topic(key): outputs for key, outputs in self._kept.items()}

    def _outputs_or_pixels(self, photo: TeachingPhoto) -> TrunkOutputs | Pixels:
        known = self._kept.get(photo.key) or self._recalled(_topic(photo.key))
        return known or self.levelled(prepare(photo.read(), self._bundle.manifest.photo.size))

    def _completed(self, keys: Iterable[str], found: Iterable[TrunkOutputs | Pixels]) -> Iterator[TrunkOutputs]:
        """Runs the graph where only pixels were found."""
        given, ahead = tee(found)
        inputs = ({} if isinstance(each, Mapping) else {"photo": each[None]} for each in ahead)
        for key, each, made in zip(keys, given, self._bundle.run_each("trunk", inputs), strict=True):
            yield self._keep(key, each if isinstance(each, Mapping) else made)

    def _keep(self, key: str, outputs: TrunkOutputs) -> TrunkOutputs:
        if key not in self._kept and len(self._kept) < self._room:
            self._kept[key] = SpooledTensors(self._spool, key, outputs)
        return outputs


def _topic(key: str) -> Topic:
    return Topic("trunk", (key,))
