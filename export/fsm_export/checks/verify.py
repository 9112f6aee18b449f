"""Checks a saved bundle against its manifest and its golden vectors. It needs no torch."""

from pathlib import Path
from typing import Any, NoReturn

from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from fewshot_mobile.runtime.bundle.manifest import Manifest, Target
from fewshot_mobile.runtime.bundle.manifest_checks import REMEDY
from fewshot_mobile.runtime.bundle.opening import Bundle, read_manifest
from fewshot_mobile.runtime.heads import graph
from fewshot_mobile.runtime.naming.graphs import JUDGE
from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.finding import check_loop
from fsm_export.checks.graphs import check_runner
from fsm_export.checks.naming import check_naming_loop
from fsm_export.checks.parity import Check, RunGraph, check_head
from fsm_export.checks.trial import Agreement
from fsm_export.checks.units import UnitsCheck, check_units
from fsm_export.coreml.runners import FIRST_MACOS, has_core_ml, interpreters

Result = Check | Agreement | UnitsCheck


class _Golden(dict[str, NDArray[Any]]):
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            super().__init__(load_file(path))
        except SafetensorError as error:
            raise FsmError(f"{path} is damaged: {error}; {REMEDY}") from None

    def __missing__(self, name: str) -> NoReturn:
        raise FsmError(f"{self._path} lacks {name}; {REMEDY}")


def verify_bundle(folder: Path) -> list[Result]:
    """Every check that this machine can run. A bundle that cannot be run, or overflows, raises `FsmError`."""
    manifest = read_manifest(folder)
    golden = _Golden(folder / manifest.golden)
    checks: list[Result] = []
    for name, run in _runners(folder, manifest).items():
        checks += check_runner(name, run, manifest, golden)
    if manifest.target == "coreml" and has_core_ml():
        checks.append(check_units(folder, manifest, golden))
    if manifest.head.kind != graph.KIND:
        checks.append(check_head(manifest, golden))
    if manifest.finder:
        checks.append(check_loop(manifest, golden))
    if JUDGE in manifest.graphs:
        checks.append(check_naming_loop(run, manifest, golden))
    return checks


def _runners(folder: Path, manifest: Manifest) -> dict[str, RunGraph]:
    """Those that are held to the limits of the bundle's precision."""
    if manifest.target == "onnx":
        return {"ONNX Runtime": Bundle.open(folder).run}
    return interpreters(folder, manifest)


def not_checked(target: Target) -> list[str]:
    """A line on each check that this machine cannot run."""
    missing = target == "coreml" and not has_core_ml()
    return [f"Core ML itself: not run. Run `fsm verify` on macOS {FIRST_MACOS} or later for that"] if missing else []
