"""Every check of a bundle's graphs, in one way of running them."""

from collections.abc import Iterator

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.heads import graph
from fewshot_mobile.runtime.learning import film_descent
from fewshot_mobile.runtime.naming.graphs import JUDGE
from fsm_export.checks import finding_task
from fsm_export.checks.finding import check_finder_graphs, check_finding
from fsm_export.checks.naming import check_judge, check_naming
from fsm_export.checks.parity import Check, RunGraph, Tensors, check_gradient, check_graph_head, check_graphs
from fsm_export.checks.trial import Agreement, check_answers, check_names


def check_runner(name: str, run: RunGraph, manifest: Manifest, golden: Tensors) -> Iterator[Check | Agreement]:
    yield check_graphs(name, run, manifest, golden)
    if manifest.head.kind == graph.KIND:
        yield check_graph_head(name, run, manifest, golden)
    if manifest.precision == "int8":
        yield check_answers(name, run, manifest, golden)
    if film_descent.GRAPH in manifest.graphs:
        yield check_gradient(name, run, manifest, golden)
    if not manifest.finder:
        return
    taught = finding_task.teach(run, manifest, golden)
    yield from check_finder_graphs(name, run, manifest, golden)
    yield check_finding(name, run, manifest, golden, taught)
    if JUDGE in manifest.graphs:
        yield check_judge(name, run, manifest, golden)
        yield check_naming(name, run, manifest, golden, taught)
        if manifest.precision == "int8":
            yield check_names(name, run, manifest, golden)
