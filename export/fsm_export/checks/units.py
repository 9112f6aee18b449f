"""Judges each choice of Core ML's compute units by its answers.

Apple does not say how a unit rounds, and on the Neural Engine even sums may be float16. So a tensor there is not held
to the limit of its precision, as it is in the interpreter, but only to that of an 8-bit bundle.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.answers import check_golden_answers
from fsm_export.checks.graphs import check_runner
from fsm_export.checks.parity import TOLERANCES, Check, RunGraph, Tensors
from fsm_export.checks.trial import Agreement
from fsm_export.coreml.predicting import core_ml

COMPUTE_UNITS = {"all": "ALL", "cpuAndNeuralEngine": "CPU_AND_NE", "cpuAndGPU": "CPU_AND_GPU", "cpuOnly": "CPU_ONLY"}
"""The names in Swift and in a manifest, and those in coremltools."""
GROSS_ERROR = TOLERANCES["int8"]


@dataclass(frozen=True)
class Verdict:
    units: str
    passed: bool
    reason: str

    def __str__(self) -> str:
        return f"Core ML, compute units: {self.units}: {'passes' if self.passed else 'fails'}; {self.reason}"


@dataclass(frozen=True)
class UnitsCheck:
    """Core ML itself. It passes if any choice does, and so do all that the manifest has `recorded`."""

    verdicts: Sequence[Verdict]
    recorded: Sequence[str] = ()
    name: str = "Core ML"

    @property
    def usable(self) -> list[str]:
        return [verdict.units for verdict in self.verdicts if verdict.passed]

    @property
    def passed(self) -> bool:
        return bool(self.usable) and all(each.passed for each in self.verdicts if each.units in self.recorded)

    def __str__(self) -> str:
        return "\n".join(map(str, self.verdicts))


def check_units(folder: Path, manifest: Manifest, golden: Tensors) -> UnitsCheck:
    verdicts = []
    for units, in_coremltools in COMPUTE_UNITS.items():
        with core_ml(folder, manifest, in_coremltools) as run:
            verdicts.append(judge(units, run, manifest, golden))
    return UnitsCheck(verdicts, manifest.compute_units or ())


def judge(units: str, run: RunGraph, manifest: Manifest, golden: Tensors) -> Verdict:
    finite = _finite(run, manifest)
    try:
        answers = check_golden_answers("answers", finite, manifest, golden)
        if not answers.passed:
            return Verdict(units, False, str(answers))
        for check in map(_widened, check_runner("graphs", finite, manifest, golden)):
            if not check.passed:
                return Verdict(units, False, str(check))
    except FsmError as error:
        return Verdict(units, False, str(error))
    return Verdict(units, True, str(answers))


def _widened(check: Check | Agreement) -> Check | Agreement:
    return replace(check, tolerance=GROSS_ERROR) if isinstance(check, Check) else check


def _finite(run: RunGraph, manifest: Manifest) -> RunGraph:
    """The Swift package refuses such outputs too."""

    def checked(graph: str, tensors: Tensors) -> Tensors:
        outputs = run(graph, tensors)
        if not all(np.isfinite(value).all() for value in outputs.values()):
            raise FsmError(f"{manifest.graphs[graph].path} gave numbers that are not finite")
        return outputs

    return checked
