"""The ways in which this machine can run a Core ML bundle: the interpreter anywhere, and Core ML itself on a Mac."""

import platform
from pathlib import Path

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.bundle.manifest_checks import REMEDY
from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.parity import RunGraph
from fsm_export.coreml.mil_interpreter import Program

FIRST_MACOS = 14  # The twin of iOS 17.


def has_core_ml() -> bool:
    return int(platform.mac_ver()[0].partition(".")[0] or 0) >= FIRST_MACOS


def interpreters(folder: Path, manifest: Manifest) -> dict[str, RunGraph]:
    """By their names in a report."""
    programs = {name: Program.load(folder / graph.path) for name, graph in manifest.graphs.items()}
    for name, graph in manifest.graphs.items():
        if (set(programs[name].inputs), set(programs[name].outputs)) != (set(graph.inputs), set(graph.outputs)):
            raise FsmError(f"the inputs and outputs of {graph.path} are not those in the manifest; {REMEDY}")
    runners: dict[str, RunGraph] = {}
    if manifest.precision != "int8":
        runners["MIL interpreter, float32"] = lambda name, tensors: programs[name].run(tensors, half=False)
    if manifest.precision != "float32":
        runners["MIL interpreter, simulated float16"] = lambda name, tensors: programs[name].run(tensors, half=True)
    return runners
