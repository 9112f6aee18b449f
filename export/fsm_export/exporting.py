"""What `fsm export` does: fills a shipped model's template, or else has PyTorch export the model."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path

from fewshot_mobile.runtime.bundle.manifest import Precision, Target
from fewshot_mobile.runtime.results import Report
from fewshot_mobile.runtime.templates.filling import find_template
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.extras import install_command
from fsm_export.checks.accepting import accept
from fsm_export.checks.verify import Result
from fsm_export.coreml.tools import coremltools
from fsm_export.staging import staged


def export_model(
    model: Path,
    target: Target,
    precision: Precision,
    out: Path,
    progress: Callable[[], AbstractContextManager[Report]],
    fine_tuning: bool,
    calibration: Path | None,
) -> list[Result]:
    """Gives the checks that the bundle passed. `calibration` is a folder of photos, for `int8`."""
    if template := find_template(model, target, precision):
        if target == "coreml":
            coremltools()  # Before any work, in case it is missing.
        with staged(out) as folder:
            template.fill(folder, fine_tuning)  # A download has a progress bar of its own.
            with progress() as report:
                report("checking", 0.2)
                return accept(folder)

    if not find_spec("torch"):
        what = f"{model.name} in {precision}" if precision in ("compact", "int8") else f"the model {model}"
        raise FsmError(f"exporting {what} needs PyTorch. Add it with: {install_command('train')}")
    from fewshot_mobile.models.store import load_model
    from fsm_export.bundle import export_bundle
    from fsm_export.quantisation.calibration import read_photos

    photos = read_photos(calibration) if calibration else []
    stored = load_model(model)
    with progress() as report:
        return export_bundle(stored, target, precision, out, report, fine_tuning=fine_tuning, calibration=photos)
