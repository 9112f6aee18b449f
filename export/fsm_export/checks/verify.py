"""Checks a saved bundle against its manifest and its golden vectors. An ONNX bundle needs no torch."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from fewshot_mobile.runtime.bundle.manifest import Manifest, Target
from fewshot_mobile.runtime.bundle.manifest_checks import REMEDY
from fewshot_mobile.runtime.bundle.opening import Bundle, read_manifest
from fewshot_mobile.runtime.heads import graph
from fewshot_mobile.runtime.learning import film_descent
from fewshot_mobile.runtime.naming.graphs import JUDGE
from fewshot_mobile.support.errors import FsmError
from fsm_export.checks import finding_task
from fsm_export.checks.finding import check_finder_graphs, check_finding, check_loop
from fsm_export.checks.naming import check_judge, check_naming, check_naming_loop
from fsm_export.checks.parity import (
    Check,
    RunGraph,
    Tensors,
    check_gradient,
    check_graph_head,
    check_graphs,
    check_head,
)
from fsm_export.checks.trial import Agreement, check_answers, check_names
from fsm_export.coreml.runners import FIRST_MACOS, coreml_runners, has_core_ml


class _Golden(dict[str, NDArray[Any]]):
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            super().__init__(load_file(path))
        except SafetensorError as error:
            raise FsmError(f"{path} is damaged: {error}; {REMEDY}") from None

    def __missing__(self, name: str) -> NoReturn:
        raise FsmError(f"{self._path} lacks {name}; {REMEDY}")


def verify_bundle(folder: Path) -> list[Check | Agreement]:
    """Every check that this machine can run. A bundle that cannot be run, or overflows, raises `FsmError`."""
    manifest = read_manifest(folder)
    golden = _Golden(folder / manifest.golden)
    runners: Iterable[tuple[str, RunGraph]] = (
        [("ONNX Runtime", Bundle.open(folder).run)] if manifest.target == "onnx" else coreml_runners(folder, manifest)
    )
    checks: list[Check | Agreement] = []
    for name, run in runners:
        checks += _check_runner(name, run, manifest, golden)
    if manifest.head.kind != graph.KIND:
        checks.append(check_head(manifest, golden))
    if manifest.finder:
        checks.append(check_loop(manifest, golden))
    if JUDGE in manifest.graphs:
        checks.append(check_naming_loop(run, manifest, golden))
    return checks


def _check_runner(name: str, run: RunGraph, manifest: Manifest, golden: Tensors) -> Iterator[Check | Agreement]:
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


def not_checked(target: Target) -> list[str]:
    """A line on each check that this machine cannot run."""
    missing = target == "coreml" and not has_core_ml()
    return [f"Core ML itself: not run. Run `fsm verify` on macOS {FIRST_MACOS} or later for that"] if missing else []
