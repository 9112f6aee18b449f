"""The host's side of `head:graph`: it cuts tensors into blocks, and runs the graphs that the manifest lists.

It knows nothing of what they compute. docs/specifications/heads.md has the rules.
"""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewshot_mobile.runtime.bundle.manifest import HeadStep, HeadSweep, Manifest, Per, Shapes
from fewshot_mobile.runtime.heads import program
from fewshot_mobile.runtime.heads.program import ASKED, NEXT
from fewshot_mobile.runtime.heads.protocol import ANY_SIZE, NONE, Array, Features, Head, RunGraph, Scores, State

KIND = "graph"

Places = NDArray[np.intp]


class GraphHead(Head):
    kind = KIND

    def __init__(self, manifest: Manifest, run: RunGraph) -> None:
        super().__init__(manifest.head.settings, run)
        self.manifest = manifest
        self.program = program.program_of(manifest)

    @classmethod
    def from_manifest(cls, manifest: Manifest, run: RunGraph) -> Self:
        return cls(manifest, run)

    @classmethod
    def check(cls, manifest: Manifest) -> None:
        program.check(manifest)

    def fit(self, features: Sequence[Features], labels: Sequence[int]) -> State:
        rows = np.array(labels, np.intp)
        counts = np.bincount(rows[rows != NONE]).astype(np.float32)
        is_none = rows == NONE
        rows[is_none] = len(counts) + np.arange(is_none.sum())
        task = _Task(self, {"counts": counts}, {"photo": len(rows), "row": int(rows.max()) + 1}, features, rows)
        tensors = task.after(self.program.fit)
        return {name: tensors[name] for name in ("counts", *self.program.state)}

    def score(self, state: Mapping[str, Array], features: Features) -> Scores:
        tensors = self.scored(state, features)
        objects = len(state["counts"])
        boxes, kept = (tensors[name][:objects] if name in tensors else None for name in ("boxes", "kept"))
        return Scores(tensors["scores"][:objects], tensors["match"][:objects], boxes, kept)

    def scored(self, state: Mapping[str, Array], features: Features) -> State:
        """Every tensor that scoring leaves."""
        sizes: dict[Per, int] = {"photo": 0, "row": 0}
        for name, value in state.items():
            if per := self.program.per(name):
                sizes[per] = max(sizes[per], len(value))
        asked = {ASKED + name: value for name, value in features.items()}
        return _Task(self, {**state, **asked}, sizes).after(self.program.score)

    def state_shapes(self, outputs: Shapes, objects: int, none_photos: int) -> Shapes:
        sizes = {"photo": ANY_SIZE, "row": objects + none_photos}
        shapes, _ = program.check(self.manifest)
        for name, shape in shapes.items():
            if per := self.program.per(name):
                shapes[name] = (sizes[per], *shape[1:])
        return shapes | {"counts": (objects,)}

    def accepts(self, state: Mapping[str, Array]) -> bool:
        return bool(state["counts"].min() >= 1)


class _Task:
    """The tensors of one fitting or one scoring. Only a fitting has `features` and `rows`, with an entry a photo."""

    def __init__(
        self,
        head: GraphHead,
        tensors: State,
        sizes: Mapping[Per, int],
        features: Sequence[Features] = (),
        rows: Places | None = None,
    ) -> None:
        self._run = head.run
        self._graphs = head.manifest.graphs
        self._program = head.program
        self._tensors = tensors | {"objects": np.array([len(tensors["counts"])], np.float32)}
        self._sizes = sizes
        self._features = features
        self._rows = rows

    def after(self, steps: Sequence[HeadStep]) -> State:
        for step in steps:
            self._step(step)
        return self._tensors

    def _step(self, step: HeadStep) -> None:
        graph = self._graphs[step.graph]
        written: State = {}  # The step's own calls still read these as they were.
        for output, shape in graph.output_shapes.items():
            name = output.removeprefix(NEXT)
            if per := self._program.per(name):
                written[name] = np.zeros((self._sizes[per], *shape[1:]), np.float32)
            else:
                self._tensors.setdefault(name, np.zeros(shape, np.float32))

        for block in self._blocks(self._sizes[step.over]):
            places: dict[Per, Places] = {step.over: block}
            if step.over == "photo" and self._rows is not None:
                places["row"] = self._rows[block]
            if step.sweep:
                self._sweep(step.sweep, block, written)
            inputs = {
                name: self._take(name, places[per]) if (per := self._program.per(name)) else self._tensors[name]
                for name in graph.input_shapes
            }
            for output, value in self._run(step.graph, inputs).items():
                name = output.removeprefix(NEXT)
                if per := self._program.per(name):
                    _add(written[name], places[per], value)
                else:
                    self._tensors[name] = value
        self._tensors |= written

    def _sweep(self, sweep: HeadSweep, block: Places, written: State) -> None:
        """Sets `swept`. Of a tensor that the step itself writes, only the blocks before this one are met."""
        each = self._take(sweep.each, block)
        swept: Array = np.zeros(self._graphs[sweep.graph].output_shapes[f"{NEXT}swept"], np.float32)
        own = written.get(sweep.against)
        for others in self._blocks(self._sizes["photo"] if own is None else int(block[0])):
            against = self._take(sweep.against, others) if own is None else own[others]
            swept = self._run(sweep.graph, {"each": each, "against": against, "swept": swept})[f"{NEXT}swept"]
        self._tensors["swept"] = swept

    def _blocks(self, count: int) -> list[Places]:
        size = self._program.block
        return [np.arange(start, min(start + size, count)) for start in range(0, count, size)]

    def _take(self, name: str, places: Places) -> Array:
        """One block. It has zeros where the tensor has no entry, and after the last place."""
        tensor = self._tensors.get(name)
        if tensor is None:  # The classifier's outputs may be waiting on disk, so they are read only as needed.
            entries = [self._features[place][name] for place in places.tolist()]
            padding = np.zeros((self._program.block - len(entries), *entries[0].shape[1:]), np.float32)
            return np.concatenate([*entries, padding])
        block = np.zeros((self._program.block, *tensor.shape[1:]), np.float32)
        inside = np.flatnonzero(places < len(tensor))
        block[inside] = tensor[places[inside]]
        return block


def _add(tensor: Array, places: Places, block: Array) -> None:
    """Several photos may add to one row."""
    if len(set(places.tolist())) == len(places):
        tensor[places] += block[: len(places)]
    else:
        for place, entry in zip(places, block, strict=False):
            tensor[place] += entry
