"""The focus head in NumPy: find the object in each photo, pool on it, and compare in a whitened space.

docs/specifications/heads.md gives the equations under the step numbers used here. The PyTorch model has a trainable
twin, and the TypeScript and Swift libraries hold ports; the golden vectors keep all four equal.

A photo's features are whole [1, D], local [1, L, C], saliency [1, L] and balance [1, 1].
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from fewshot_mobile.runtime.bundle.manifest import Manifest, Shapes
from fewshot_mobile.runtime.heads import whitening
from fewshot_mobile.runtime.heads.maths import DISTANCE_FLOOR, TINY, sigmoid, softmax, unit
from fewshot_mobile.runtime.heads.protocol import ANY_SIZE, NONE, Array, Features, Head, Scores, Settings, State
from fewshot_mobile.runtime.heads.whitening import RIDGE_FLOOR, inner

# All that a port reads, and that `fewshot_mobile.runtime.head` offers.
__all__ = [
    "DISTANCE_FLOOR",
    "EVIDENCE",
    "KIND",
    "NONE",
    "RIDGE_FLOOR",
    "ROUNDS",
    "SETTINGS",
    "SPREAD_FLOOR",
    "SPREAD_PRIOR",
    "TINY",
    "Array",
    "Features",
    "FocusHead",
    "Scores",
    "Settings",
    "State",
    "fit",
    "score",
    "sigmoid",
    "softmax",
]

KIND = "focus"

ROUNDS = 2
SPREAD_PRIOR = 0.3
SPREAD_FLOOR = 0.05
EVIDENCE = ("bias", "whole", "local", "peak", "lead", "rival", "crowd", "spread", "scarcity", "objects")
SETTINGS = (
    "teach_focus",
    "ask_focus",
    "centre",
    "contrast",
    "agreement",
    "whole_ridge",
    "local_ridge",
    "unevenness",
    "temperature",
    "caution",
    "veto",
    "box_threshold",
    *(f"{rule}_{name}" for rule in ("match", "few") for name in EVIDENCE),
)


class Comparison(NamedTuple):
    """One photo against each row of a state: the objects, and then each photo of "none of these"."""

    whole: Array  # [rows]: a log distance
    local: Array  # [rows]: a log distance
    peak: Array  # [rows]: how much the cells that were attended to resemble the template
    similarity: Array  # [rows, L]


class FocusHead(Head):
    kind = KIND
    setting_names = SETTINGS

    @classmethod
    def check(cls, manifest: Manifest) -> None:
        classifier = manifest.graphs["classifier"]
        match classifier.output_shapes:
            case {"whole": (1, _), "local": (1, cells, _), "saliency": (1, logits), "balance": (1, 1)}:
                is_square = math.isqrt(cells) ** 2 == cells
                if is_square and logits == cells:
                    return
        raise ValueError(f"the outputs of {classifier.path} are not those that the head reads")

    def fit(self, features: Sequence[Features], labels: Sequence[int]) -> State:
        return fit(features, labels, self.settings)

    def score(self, state: Mapping[str, Array], features: Features) -> Scores:
        return score(state, features, self.settings)

    def state_shapes(self, outputs: Shapes, objects: int, none_photos: int) -> Shapes:
        rows = objects + none_photos
        whole, local = outputs["whole"][-1], outputs["local"][-1]
        return {
            "counts": (objects,),
            "spread": (objects,),
            "templates": (rows, local),
            "whole_weights": (rows, whole),
            "whole_basis": (ANY_SIZE, whole),
            "local_weights": (rows, local),
            "local_basis": (ANY_SIZE, local),
        }

    def accepts(self, state: Mapping[str, Array]) -> bool:
        return bool(state["counts"].min() >= 1)


def fit(features: Sequence[Features], labels: Sequence[int], settings: Settings) -> State:
    """The state that `score` needs. Labels run from 0 without gaps, and at least one is not `NONE`."""
    taught = [photo for photo, label in zip(features, labels, strict=True) if label != NONE]
    others = [photo for photo, label in zip(features, labels, strict=True) if label == NONE]
    label_of = np.array([label for label in labels if label != NONE])
    counts = np.bincount(label_of).astype(np.float32)

    def means(rows: Array) -> Array:
        sums = np.zeros((len(counts), rows.shape[1]), np.float32)
        np.add.at(sums, label_of, rows)
        return sums / counts[:, None]

    # Steps 1 and 2: each photo attends to what its object's other photos show and the task at large does not.
    centre = _cell_centres(taught[0]["local"].shape[1])
    prior = -settings["centre"] * ((centre - 0.5) ** 2).sum(1)
    backdrop = np.mean([photo["local"][0].mean(0) for photo in taught], axis=0)
    backdrop *= settings["contrast"] * len(counts) / (len(counts) + 1)
    peers = counts[label_of, None] - 1
    sharpness = settings["teach_focus"] * peers / (peers + settings["agreement"])
    pooled = np.stack([_pool(photo, prior) for photo in taught])
    for _ in range(ROUNDS):
        mean_of_peers = (means(pooled)[label_of] * (peers + 1) - pooled) / np.maximum(peers, 1)
        sought = sharpness * unit(mean_of_peers - backdrop)
        pooled = np.stack([_pool(one, prior + one["local"][0] @ key) for one, key in zip(taught, sought, strict=True)])

    # Each "none of these" photo becomes a row of its own, after the objects' rows.
    others_pooled = [_pool(photo, prior) for photo in others]
    state: State = {"counts": counts, "templates": unit(np.vstack([means(pooled), *others_pooled]) - backdrop)}
    whole = np.stack([photo["whole"][0] for photo in taught])
    others_whole = [photo["whole"][0] for photo in others]
    for view, rows, extra in (("whole", unit(whole), others_whole), ("local", unit(pooled), others_pooled)):
        centres = means(rows)
        residuals = rows - centres[label_of]
        basis = whitening.basis_of(residuals, settings[f"{view}_ridge"])  # Step 3
        state[f"{view}_basis"] = basis
        state[f"{view}_weights"] = whitening.weights_of(unit(np.vstack([centres, *extra])), basis)
        if view == "local":
            scatter = means((residuals**2).sum(1, keepdims=True))[:, 0]
            state["spread"] = np.log(scatter + SPREAD_PRIOR / counts + SPREAD_FLOOR)
    return {name: np.ascontiguousarray(value, np.float32) for name, value in state.items()}


def compare(state: Mapping[str, Array], features: Features, settings: Settings) -> Comparison:
    """Steps 4 and 5, for one photo."""
    cells = features["local"][0]
    similarity = inner(state["templates"], cells)
    attention = softmax(settings["ask_focus"] * similarity + features["saliency"])
    return Comparison(
        whole=whitening.distances(features["whole"], state["whole_basis"], state["whole_weights"]),
        local=whitening.distances(inner(attention, cells.T), state["local_basis"], state["local_weights"]),
        peak=(attention * similarity).sum(1),
        similarity=similarity,
    )


def score(state: Mapping[str, Array], features: Features, settings: Settings) -> Scores:
    """Steps 4 to 7, for one photo."""
    counts = state["counts"]
    balance = features["balance"][0, 0]
    objects = len(counts)
    whole_distance, local_distance, peak, similarity = compare(state, features, settings)
    distance = balance * whole_distance + (1 - balance) * local_distance
    distance[:objects] -= settings["unevenness"] * np.log1p(1 / counts)
    distance[objects:] -= settings["unevenness"] * np.log(2)
    distance, to_none = distance[:objects], distance[objects:]

    shots = counts.mean()
    probabilities = softmax(-settings["temperature"] * shots / (shots + settings["caution"]) * distance)
    evidence: dict[str, Array | float] = {
        "bias": 1.0,
        "whole": whole_distance[:objects],
        "local": local_distance[:objects],
        "peak": peak[:objects],
        "lead": np.maximum(np.sort(distance)[:2][-1] - distance, 0),
        "rival": _rival(distance) - distance,
        "crowd": (distance.sum() - objects * distance) / max(objects - 1, 1),
        "spread": state["spread"],
        "scarcity": 1 / counts,
        "objects": float(np.log(objects)),
    }
    odds = sum((settings[f"match_{name}"] + settings[f"few_{name}"] / objects) * evidence[name] for name in EVIDENCE)
    match = sigmoid(np.asarray(odds))
    kept = sigmoid(settings["veto"] * (to_none.min() - distance)) if len(to_none) else np.ones_like(match)
    return Scores(probabilities, match * kept, _boxes(similarity[:objects], settings["box_threshold"]), kept)


def _pool(photo: Features, logits: Array) -> Array:
    pooled: Array = softmax(logits + photo["saliency"][0]) @ photo["local"][0]
    return pooled


def _rival(distance: Array) -> Array:
    """The second nearest of the other objects. Passing over the nearest lets two objects share a photo."""
    if len(distance) < 3:
        return distance[::-1]
    _, second, third = np.sort(distance)[:3]
    rival: Array = np.where(distance <= second, third, second)
    return rival


def _boxes(similarity: Array, threshold: float) -> Array:
    """Step 7: the box with the mean and variance of the cells that resemble the template."""
    centre = _cell_centres(similarity.shape[1])
    top = np.maximum(similarity.max(1, keepdims=True), 1e-6)
    mass = np.sqrt(np.maximum(similarity / top - threshold, 0)) + 1e-6
    mass /= mass.sum(1, keepdims=True)
    middle = mass @ centre
    half = np.sqrt(3 * np.maximum(mass @ centre**2 - middle**2, 0) + 0.25 / len(centre))
    low, high = np.maximum(middle - half, 0), np.minimum(middle + half, 1)
    return np.hstack([low, high - low])


@cache
def _cell_centres(cells: int) -> Array:
    """[L, 2]: x and y of each cell of the square grid, row by row."""
    side = round(cells**0.5)
    row, column = np.divmod(np.arange(cells), side)
    centres: Array = ((np.stack([column, row], 1) + 0.5) / side).astype(np.float32)
    return centres
