"""The last step of an export: keeps a finished folder only if it passes. It needs no torch."""

from pathlib import Path

import msgspec

from fewshot_mobile.runtime.bundle.manifest import MANIFEST_NAME, Precision
from fewshot_mobile.runtime.bundle.opening import read_manifest
from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.units import UnitsCheck
from fsm_export.checks.verify import Result, verify_bundle

_REMEDIES: dict[Precision, str] = {
    "float32": "",
    "float16": " Try --precision float32.",
    "compact": " Try --precision float16.",
    "int8": " Try --precision float16.",
}


def accept(folder: Path) -> list[Result]:
    """Gives the checks that it passed, or raises `FsmError`. On a Mac, records the compute units that passed."""
    precision = read_manifest(folder).precision
    try:
        checks = verify_bundle(folder)
        if failed := [check for check in checks if not check.passed]:
            raise FsmError(_complaint(failed[0]))
    except FsmError as error:
        raise FsmError(f"the export was not kept: {error}.{_REMEDIES[precision]}") from None
    for check in checks:
        if isinstance(check, UnitsCheck):
            _record(check.usable, folder / MANIFEST_NAME)
    return checks


def _complaint(failed: Result) -> str:
    if isinstance(failed, UnitsCheck):
        return f"it passes on none of Core ML's compute units. {failed.verdicts[-1]}"
    return f"it disagrees with PyTorch. {failed}"


def _record(units: list[str], path: Path) -> None:
    fields = msgspec.json.decode(path.read_bytes()) | {"compute_units": units}
    path.write_bytes(msgspec.json.format(msgspec.json.encode(fields)) + b"\n")
