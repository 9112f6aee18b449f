"""The ways in which a bundle gets a task's film from the photos of its objects."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.bundle.opening import Bundle, Tensors
from fewshot_mobile.runtime.learning.spooled_tensors import Floats
from fewshot_mobile.runtime.learning.teaching_set import TeachingPhoto
from fewshot_mobile.runtime.learning.trunk import Trunk, TrunkOutputs
from fewshot_mobile.runtime.photos.images import Pixels
from fewshot_mobile.runtime.results import Progress


class Adapter:
    """As it stands, that of a bundle which has no film."""

    def __init__(self, bundle: Bundle, trunk: Trunk) -> None:
        self._bundle = bundle
        self._trunk = trunk

    def film(self, photos: Sequence[TeachingPhoto], progress: Progress) -> Floats | None:
        return None

    def preview(self, photos: Mapping[str, Pixels]) -> None:
        """Does what can be done for new photos, by their keys, while their pixels are at hand."""

    def keep_only(self, keys: Collection[str]) -> None:
        """Drops what is kept for any other photo."""


class _MeanEmbeddingAdapter(Adapter):
    """Generates the film from the mean of the photos' embeddings. Those are small, so all are kept."""

    def __init__(self, bundle: Bundle, trunk: Trunk) -> None:
        super().__init__(bundle, trunk)
        self._embeddings: dict[str, Floats] = {}

    def film(self, photos: Sequence[TeachingPhoto], progress: Progress) -> Floats:
        unseen = [photo for photo in photos if photo.key not in self._embeddings]
        for done, (photo, outputs) in enumerate(zip(unseen, self._trunk.in_turn(unseen), strict=True), 1):
            self._embed(photo.key, outputs)
            progress("Reading", done, len(unseen))
        task = np.mean([self._embeddings[photo.key] for photo in photos], axis=0, dtype=np.float64)
        return self._bundle.run("film_generator", {"task": np.asarray(task, np.float32)})["film"]

    def preview(self, photos: Mapping[str, Pixels]) -> None:
        unseen = {key: pixels for key, pixels in photos.items() if key not in self._embeddings}
        for key, outputs in zip(unseen, self._trunk.run_and_keep(unseen), strict=True):
            self._embed(key, outputs)

    def keep_only(self, keys: Collection[str]) -> None:
        self._embeddings = {key: value for key, value in self._embeddings.items() if key in keys}

    def _embed(self, key: str, outputs: TrunkOutputs) -> None:
        self._embeddings[key] = self._bundle.run("set_encoder", outputs)["embedding"]


class _WholeSetAdapter(Adapter):
    """One graph sees the photos together."""

    def film(self, photos: Sequence[TeachingPhoto], progress: Progress) -> Floats:
        inputs = whole_set(self._bundle.manifest, len(photos), lambda place: self._trunk.outputs_of(photos[place]))
        return self._bundle.run("set_adapter", inputs)["film"]


ADAPTERS: dict[str, type[Adapter]] = {"film": _MeanEmbeddingAdapter, "set": _WholeSetAdapter, "none": Adapter}


def whole_set(manifest: Manifest, count: int, trunk: Callable[[int], TrunkOutputs]) -> Tensors:
    """The inputs of `set_adapter` for `count` photos: all of them and padding, or as many as fit, evenly spaced."""
    shape = manifest.graphs["set_adapter"].input_shapes["context"]
    context = np.zeros(shape, np.float32)
    mask = np.zeros((1, len(context)), np.float32)
    taken = min(count, len(context))
    for row in range(taken):
        context[row] = trunk(row * count // taken)["maps"][0]
        mask[0, row] = 1
    return {"context": context, "mask": mask}
