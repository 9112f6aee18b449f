"""Measures how far a bundle's naming is from PyTorch's: the judge alone, then the whole way, then the host's loop."""

import numpy as np
from PIL import Image

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.heads.program import graphs_in
from fewshot_mobile.runtime.naming.graphs import EVIDENCE, JUDGE
from fewshot_mobile.runtime.naming.namer import Namer
from fsm_export.checks import naming_task as task
from fsm_export.checks.guiding import blank_graphs
from fsm_export.checks.parity import (
    HEAD_TOLERANCE,
    LOGIT_SCALE,
    TOLERANCES,
    Check,
    RunGraph,
    Tensors,
    errors_of,
    extreme_photos,
    largest_difference,
    relative_error,
)

DECIDED_BY_THE_HOST = ("name.gallery.", "name.thumbnails", "name.places.", "name.answer.")
LOGITS = ("name.scan.heat", "name.judge.logits", "name.judge.certainty")
LEAST_SIZES = {"odds": LOGIT_SCALE} | dict.fromkeys(
    ("whole", "local", "portrait", "nearest", "spread", "portrait_spread", "neighbour"), 1.0
)
"""Of the columns of the evidence that are logits or logs, for which zero is no special value."""
_EVIDENCE = "name.places.evidence"


def check_judge(name: str, run: RunGraph, manifest: Manifest, golden: Tensors) -> Check:
    """On PyTorch's evidence. The judge is float32 in every bundle."""
    found = task.judged(run, manifest, golden[_EVIDENCE])
    return Check(f"{name}, {JUDGE}", errors_of(found, golden, LOGITS), TOLERANCES["float32"])


def check_naming(name: str, run: RunGraph, manifest: Manifest, golden: Tensors, taught: Tensors) -> Check:
    """From photos to the judge's outputs. All that is taught is the bundle's own, so errors that add up are seen."""
    adaptation = task.own_adaptation(run, manifest, golden, taught)
    found = task.at_golden_places(run, manifest, golden, adaptation)
    evidence = found.pop(_EVIDENCE)
    errors = errors_of(found, golden, LOGITS)
    for place, column in enumerate(EVIDENCE):  # Each alone, since the large ones would hide the others' errors.
        error = relative_error(evidence[..., place], golden[_EVIDENCE][..., place], LEAST_SIZES.get(column, 0))
        errors[f"the evidence's {column}"] = error
    for kind, photo in extreme_photos(manifest.photo.size).items():
        scores = Namer(manifest, run).name(adaptation, Image.fromarray(photo))
        if not np.isfinite([scores.probabilities, scores.match]).all():
            errors[f"the name of {kind}"] = float("inf")
    return Check(f"{name}, naming", errors, TOLERANCES[manifest.precision])


def check_naming_loop(run: RunGraph, manifest: Manifest, golden: Tensors) -> Check:
    """The host's loop, with the manifest's settings, on the golden outputs of the graphs. Only the head's are run."""
    blank = blank_graphs(manifest)
    of_head = graphs_in(manifest.head.program) if manifest.head.program else set()
    found = task.name(lambda graph, tensors: (run if graph in of_head else blank)(graph, tensors), manifest, golden)
    decided = [key for key in found if key.startswith(DECIDED_BY_THE_HOST)]
    errors = {key: largest_difference(found[key], golden[key]) for key in decided}
    return Check("The loop of naming", errors, HEAD_TOLERANCE)
