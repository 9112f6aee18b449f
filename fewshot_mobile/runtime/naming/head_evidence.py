"""What the judge reads of the focus head, whether that runs in the host or as graphs."""

from typing import NamedTuple

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.heads import focus, graph, program
from fewshot_mobile.runtime.heads.protocol import Array, Features, Head, State

_OF_THE_GRAPHS = ("whole_distance", "local_distance", "peak")


class HeadEvidence(NamedTuple):
    """For each row of the head's state: the objects, and then each photo of "none of these"."""

    whole: Array
    local: Array
    peak: Array


def is_given(manifest: Manifest) -> bool:
    """Whether its head, which has passed its own check, gives all that naming by a closer look reads."""
    if manifest.head.kind != graph.KIND:
        return manifest.head.kind == focus.KIND
    steps = program.program_of(manifest)
    state, scored = program.check(manifest)
    has_rows = all(
        steps.per(name) == "row" and scored.get(name) == (steps.block,) for name in (*_OF_THE_GRAPHS, "spread")
    )
    has_balance = manifest.graphs["classifier"].output_shapes.get("balance") == (1, 1)
    return has_rows and has_balance and "spread" in state and "veto" in manifest.head.settings


def compare(head: Head, state: State, features: Features) -> HeadEvidence:
    if isinstance(head, graph.GraphHead):
        tensors = head.scored(state, features)
        return HeadEvidence(*(tensors[name] for name in _OF_THE_GRAPHS))
    whole, local, peak, _ = focus.compare(state, features, head.settings)
    return HeadEvidence(whole, local, peak)
