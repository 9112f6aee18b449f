"""Measures how far a bundle's finder is from PyTorch's: each graph alone, then all together, then the host's loop."""

import numpy as np

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.finding.graphs import CELLS, LOCATE, VERIFY
from fsm_export.checks import finding_task as task
from fsm_export.checks.guiding import blank_graphs
from fsm_export.checks.parity import (
    HEAD_TOLERANCE,
    TOLERANCES,
    Check,
    RunGraph,
    Tensors,
    errors_of,
    extreme_photos,
    largest_difference,
    through_trunk,
)

DECIDED_BY_THE_HOST = ("find.level.", "find.subjects", "find.state.counts", "find.hits.")
LOGITS = ("find.seek.heat", "find.scan.heat", "find.look.odds")


def check_finder_graphs(name: str, run: RunGraph, manifest: Manifest, golden: Tensors) -> list[Check]:
    """Each graph is given PyTorch's inputs, and is held to the precision that it is stored in."""
    of_cells = TOLERANCES["float32" if manifest.precision == "float32" else "float16"]
    matched = task.matching_alone(run, manifest, golden)
    return [
        Check(f"{name}, {CELLS}", errors_of(task.cells_alone(run, manifest, golden), golden, LOGITS), of_cells),
        Check(f"{name}, {LOCATE} and {VERIFY}", errors_of(matched, golden, LOGITS), TOLERANCES["float32"]),
    ]


def check_finding(name: str, run: RunGraph, manifest: Manifest, golden: Tensors, taught: Tensors) -> Check:
    """From photos to heat maps and closer looks. `taught` is the bundle's own, so errors that add up are seen."""
    found = {**taught, **task.search(run, manifest, golden, taught)}
    of_graphs = {key: value for key, value in found.items() if not key.startswith(DECIDED_BY_THE_HOST)}
    errors = errors_of(of_graphs, golden, LOGITS)
    for kind, photo in extreme_photos(manifest.photo.size).items():
        cells = run(CELLS, through_trunk(run, manifest, photo))
        outputs = [*cells.values(), *task.matching(run, manifest, cells, golden).values()]
        if not all(np.isfinite(value).all() for value in outputs):
            errors[f"the search of {kind}"] = float("inf")
    return Check(f"{name}, finding", errors, TOLERANCES[manifest.precision])


def check_loop(manifest: Manifest, golden: Tensors) -> Check:
    """The host's teaching and search, with the manifest's settings, on the golden outputs of the graphs."""
    blank = blank_graphs(manifest)
    found = task.level(golden) | task.teach(blank, manifest, golden) | task.search(blank, manifest, golden, golden)
    decided = [key for key in found if key.startswith(DECIDED_BY_THE_HOST)]
    errors = {key: largest_difference(found[key], golden[key]) for key in decided}
    return Check("The finder's loop", errors, HEAD_TOLERANCE)
