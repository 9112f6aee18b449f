"""Runs a saved bundle on its golden task, from photos to answers, and measures how far it is from PyTorch."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_mobile.runtime.bundle.manifest import Manifest, Precision
from fewshot_mobile.runtime.heads.protocol import NONE, Head, State
from fewshot_mobile.runtime.heads.protocol import RunGraph as RunGraph
from fewshot_mobile.runtime.heads.registry import HEADS, head_of
from fewshot_mobile.runtime.learning import film_descent
from fewshot_mobile.runtime.learning.adapters import whole_set
from fewshot_mobile.runtime.photos.images import prepare
from fewshot_mobile.support.errors import FsmError

Tensors = Mapping[str, NDArray[Any]]

TOLERANCES: dict[Precision, float] = {"float32": 1e-4, "float16": 1e-2, "compact": 0.03, "int8": 0.15}
GRADIENT_TOLERANCES: dict[Precision, float] = {"float32": 1e-2, "float16": 0.1, "compact": 0.1, "int8": 0.1}
"""Wider, because a gradient jumps wherever rounding moves a ReLU's input across zero."""
HEAD_TOLERANCE = 2e-3
LOGIT_SCALE = 4.0
"""A logit near zero is no more exact than a large one, so each counts as at least this large, on average."""


@dataclass(frozen=True)
class Check:
    """One way of running a bundle, and the error of each tensor."""

    name: str
    errors: Mapping[str, float]
    tolerance: float

    @property
    def worst(self) -> str:
        return max(self.errors, key=lambda name: np.nan_to_num(self.errors[name], nan=np.inf))

    @property
    def passed(self) -> bool:
        return self.errors[self.worst] <= self.tolerance

    def __str__(self) -> str:
        error, verdict = self.errors[self.worst], "within" if self.passed else "past"
        return f"{self.name}: largest error {error:.1e} (in {self.worst}), {verdict} the limit of {self.tolerance:g}"


def relative_error(found: NDArray[Any], expected: NDArray[Any], least_size: float = 0) -> float:
    """`least_size` is the least that the root mean square of `expected` counts as."""
    if found.shape != expected.shape:
        return float("inf")
    wanted = expected.astype(np.float64)
    scale = max(float(np.linalg.norm(wanted)), least_size * wanted.size**0.5, 1e-12)
    return float(np.linalg.norm(found - wanted) / scale)


def errors_of(found: Tensors, golden: Tensors, logits: Collection[str]) -> dict[str, float]:
    """The relative error of each tensor. `logits` names those that hold logits."""
    return {
        key: relative_error(value, golden[key], LOGIT_SCALE if key in logits else 0) for key, value in found.items()
    }


def largest_difference(found: NDArray[Any], expected: NDArray[Any]) -> float:
    return float(np.abs(found - expected.astype(np.float64)).max()) if found.shape == expected.shape else float("inf")


def through_trunk(run: RunGraph, manifest: Manifest, photo: NDArray[np.uint8]) -> Tensors:
    return run("trunk", {"photo": prepare(Image.fromarray(photo), manifest.photo.size)[None]})


def check_graphs(name: str, run: RunGraph, manifest: Manifest, golden: Tensors) -> Check:
    """Each graph is fed by the ones before it, as in an app, so errors that add up are seen."""
    trunks = {
        part: [through_trunk(run, manifest, photo) for photo in golden[f"{part}.photos"]] for part in ("teach", "ask")
    }
    found = {f"first.{output}": value for output, value in trunks["teach"][0].items()}
    taught = [outputs for outputs, label in zip(trunks["teach"], golden["teach.labels"], strict=True) if label != NONE]
    found |= adapt(run, manifest, taught)
    film = {"film": found["film"]} if "film" in found else {}
    found |= _run_head_graphs(run, manifest, golden)
    for part, photos in trunks.items():
        features = [run("classifier", {**outputs, **film}) for outputs in photos]
        found |= {f"{part}.{output}": np.concatenate([each[output] for each in features]) for output in features[0]}
    errors = {key: relative_error(value, golden[key]) for key, value in found.items()}
    for kind, photo in extreme_photos(manifest.photo.size).items():
        outputs = run("classifier", {**through_trunk(run, manifest, photo), **film})
        if not all(np.isfinite(value).all() for value in outputs.values()):
            errors[f"the features of {kind}"] = float("inf")
    return Check(name, errors, TOLERANCES[manifest.precision])


def adapt(run: RunGraph, manifest: Manifest, trunks: Sequence[Tensors]) -> Tensors:
    """The film, and what leads to it."""
    if manifest.adapter == "film":
        embeddings = np.stack([run("set_encoder", outputs)["embedding"] for outputs in trunks])
        found = {"first.embedding": embeddings[0], "task": embeddings.mean(0)}
        return found | dict(run("film_generator", found))
    if manifest.adapter == "set":
        return run("set_adapter", whole_set(manifest, len(trunks), trunks.__getitem__))
    return {}


def _run_head_graphs(run: RunGraph, manifest: Manifest, golden: Tensors) -> Tensors:
    """The outputs of the head's own graphs for their golden inputs, under the golden names."""
    found = {}
    for graph, names in HEADS[manifest.head.kind].golden_names.items():
        spec = manifest.graphs[graph]
        inputs = {name: golden[names[name]] for name in spec.input_shapes}
        calls = zip(*inputs.values(), strict=True)
        outputs = [run(graph, {name: row[None] for name, row in zip(inputs, call, strict=True)}) for call in calls]
        for name in spec.output_shapes.keys() & names.keys():
            found[names[name]] = np.concatenate([each[name] for each in outputs])
    return found


def check_gradient(name: str, run: RunGraph, manifest: Manifest, golden: Tensors) -> Check:
    """One call of the gradient graph on the golden inputs, and then a few steps of the whole loop."""
    inputs = {key.removeprefix("first.").removeprefix("tuning."): value for key, value in golden.items()}
    found = dict(run(film_descent.GRAPH, inputs))
    if manifest.precision != "int8":  # There the trunk's error would hide the loop's.
        taught = golden["teach.labels"] != NONE
        trunks = [through_trunk(run, manifest, photo) for photo in golden["teach.photos"][taught]]
        labels, count = golden["teach.labels"][taught].tolist(), len(golden["tuning.losses"])
        steps = film_descent.fine_tune(run, manifest.graphs, trunks, labels, golden["film"], count)
        found["losses"] = np.array([loss for _, loss in steps])
    errors = {f"tuning.{key}": relative_error(value, golden[f"tuning.{key}"]) for key, value in found.items()}
    return Check(f"{name}, against autograd", errors, GRADIENT_TOLERANCES[manifest.precision])


def check_head(manifest: Manifest, golden: Tensors) -> Check:
    """The NumPy head, with the manifest's settings, on the golden features."""
    replay = _Replay(manifest, golden)
    head = head_of(manifest, replay.run)
    state = head.fit(features_in(golden, manifest, "teach"), golden["teach.labels"].tolist())
    found = _answers("answer", head, state, features_in(golden, manifest, "ask")) | replay.inputs
    return Check("The head", _differences(found, golden), HEAD_TOLERANCE)


def check_graph_head(name: str, run: RunGraph, manifest: Manifest, golden: Tensors) -> Check:
    """The host's loops and the head's graphs together, on the golden features. Those graphs are always float32."""
    head = head_of(manifest, run)
    taught, asked = (features_in(golden, manifest, part) for part in ("teach", "ask"))
    found = _answers("answer", head, head.fit(taught, golden["teach.labels"].tolist()), asked)
    many = head.fit([taught[place] for place in golden["many.picks"]], golden["many.labels"].tolist())
    found |= _answers("many", head, many, asked)
    return Check(f"{name}, the head", _differences(found, golden), HEAD_TOLERANCE)


def _answers(prefix: str, head: Head, state: State, asked: Sequence[Tensors]) -> dict[str, list[NDArray[Any]]]:
    answers = [head.score(state, head.pool([features])) for features in asked]
    return {
        f"{prefix}.scores": [answer.probabilities for answer in answers],
        f"{prefix}.match": [answer.match for answer in answers],
        f"{prefix}.boxes": [answer.boxes for answer in answers if answer.boxes is not None],
    }


def _differences(found: Mapping[str, Sequence[NDArray[Any]]], golden: Tensors) -> dict[str, float]:
    return {name: largest_difference(np.stack(values), golden[name]) for name, values in found.items() if values}


def features_in(golden: Tensors, manifest: Manifest, part: str) -> list[Tensors]:
    """The classifier's golden outputs for each photo of "teach" or of "ask"."""
    outputs = manifest.graphs["classifier"].output_shapes
    return [{name: golden[f"{part}.{name}"][[row]] for name in outputs} for row in range(len(golden[f"{part}.photos"]))]


class _Replay:
    """Stands in for a head's own graphs with their golden outputs, since `check_graphs` judges their precision."""

    def __init__(self, manifest: Manifest, golden: Tensors) -> None:
        self.inputs: dict[str, list[NDArray[Any]]] = {}  # what the head gave, by its golden name
        self._manifest = manifest
        self._golden = golden
        self._calls: Counter[str] = Counter()

    def run(self, graph: str, tensors: Tensors) -> Tensors:
        kind = self._manifest.head.kind
        names = HEADS[kind].golden_names.get(graph)
        if names is None:
            raise FsmError(f"the head {kind!r} runs the graph {graph}, but its golden_names do not list it")
        spec = self._manifest.graphs[graph]
        for name in spec.input_shapes:
            self.inputs.setdefault(names[name], []).append(tensors[name][0])
        row = self._calls[graph]
        self._calls[graph] += 1
        return {name: self._golden[names[name]][[row]] for name in spec.output_shapes if name in names}


def extreme_photos(size: int) -> dict[str, NDArray[np.uint8]]:
    """The likeliest to divide by zero or to overflow."""
    squares = (np.indices((size, size, 3))[:2] // 4).sum(0) % 2
    return {"a black photo": np.zeros((size, size, 3), np.uint8), "a chessboard": (255 * squares).astype(np.uint8)}
