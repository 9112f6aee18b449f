"""What every head does, and the values that it takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_mobile.runtime.bundle.manifest import Manifest, Shapes

NONE = -1
"""The label of a "none of these" photo."""
ANY_SIZE = -1
"""In a shape of `Head.state_shapes`."""

Array = NDArray[np.floating[Any]]
Features = Mapping[str, Array]
"""The classifier graph's outputs for one photo, by name."""
Settings = Mapping[str, float]
State = dict[str, Array]
RunGraph = Callable[[str, Mapping[str, NDArray[Any]]], Mapping[str, NDArray[Any]]]
"""Runs the named graph on those of the tensors that it takes."""


@dataclass(frozen=True)
class Scores:
    """One photo's answer for each object."""

    probabilities: Array  # [objects], summing to 1
    match: Array  # [objects], each 0 to 1 on its own
    boxes: Array | None  # [objects, 4]: x, y, width and height as shares of the photo, if the head locates
    kept: Array | None = None  # [objects]: the share of the match that photos of "none of these" have left


def _no_graphs(graph: str, tensors: Mapping[str, NDArray[Any]]) -> Mapping[str, NDArray[Any]]:
    raise TypeError(f"this head runs the graph {graph}, so it must be made with `run`")


class Head(ABC):
    """Turns the classifier's features into answers. It keeps nothing of a task: `fit` gives that as a value."""

    kind: ClassVar[str]
    """A bundle with this head requires `head:<kind>`."""
    setting_names: ClassVar[tuple[str, ...]] = ()
    """The settings that a manifest must give."""
    golden_names: ClassVar[Mapping[str, Mapping[str, str]]] = {}
    """For each graph that the head runs, the golden tensor of each input and output. It has a row for each call."""

    def __init__(self, settings: Settings, run: RunGraph = _no_graphs) -> None:
        self.settings = settings
        self.run = run

    @classmethod
    def from_manifest(cls, manifest: Manifest, run: RunGraph) -> Self:
        """The manifest has passed `check`."""
        return cls(manifest.head.settings, run)

    @classmethod
    @abstractmethod
    def check(cls, manifest: Manifest) -> None:
        """Raises ValueError unless the classifier's outputs, and any graphs of the head's own, are what it reads."""

    @abstractmethod
    def fit(self, features: Sequence[Features], labels: Sequence[int]) -> State:
        """The float32 state that `score` needs. Labels run from 0 without gaps, and at least one is not `NONE`."""

    @abstractmethod
    def score(self, state: Mapping[str, Array], features: Features) -> Scores:
        """Answers one photo."""

    @abstractmethod
    def state_shapes(self, outputs: Shapes, objects: int, none_photos: int) -> Shapes:
        """The shapes of the state's tensors, given those of the classifier's outputs."""

    def accepts(self, state: Mapping[str, Array]) -> bool:
        """Whether a stored state, of the right shapes and finite, can be scored with. If not, it is learned again."""
        return True

    def pool(self, frames: Iterable[Features]) -> Features:
        """The features that stand for a video, or for a photo as a video of one frame. By default the sharpest's.

        Frames come sharpest first. Each goes through the graphs only when it is taken.
        """
        return next(iter(frames))
