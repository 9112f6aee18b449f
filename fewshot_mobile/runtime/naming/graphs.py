"""The judge's graph in a manifest. A bundle without it names by its head alone."""

from fewshot_mobile.runtime.bundle import wiring
from fewshot_mobile.runtime.bundle.manifest import Manifest, TensorSpec
from fewshot_mobile.runtime.finding.graphs import LOCATE
from fewshot_mobile.runtime.naming import head_evidence

JUDGE = "judge"
EVIDENCE = (
    "present",
    "whole",
    "local",
    "peak",
    "portrait",
    "nearest",
    "odds",
    "heat",
    "best_heat",
    "photos",
    "spread",
    "portrait_spread",
    "neighbour",
    "objects",
    "balance",
    "area",
)
"""The columns of the judge's input. docs/specifications/naming.md defines each."""


def check(manifest: Manifest) -> None:
    """Raises ValueError unless the manifest has no judge, or one that fits its finder and its head."""
    if JUDGE not in manifest.graphs:
        return
    if manifest.finder is None or manifest.adapter == "none" or not head_evidence.is_given(manifest):
        raise ValueError("its judge needs a finder, an adapter and the focus head")
    judge = wiring.graph(manifest, JUDGE)
    objects = manifest.graphs[LOCATE].input_shapes["shares"][0]
    wiring.check_fed(judge, TensorSpec("evidence", "float32", (objects, len(EVIDENCE))))
    if judge.output_shapes != {"logits": (objects,), "certainty": (objects,)}:
        raise ValueError(f"the outputs of {judge.path} are not those of a judge")
