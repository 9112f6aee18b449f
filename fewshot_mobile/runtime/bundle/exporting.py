"""Makes a model's bundle from its template, or else in another process, so that this one never imports torch."""

import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from fewshot_mobile.runtime.bundle.manifest import MANIFEST_NAME, Precision
from fewshot_mobile.runtime.templates.filling import Template
from fewshot_mobile.support.errors import FsmError

log = logging.getLogger(__name__)

_CHILD = "fewshot_mobile.cli.child"


def export_once(model: Path | Template, bundle: Path, precision: Precision, fine_tuning: bool) -> None:
    """Makes the folder `bundle`, whole or not at all, unless another process does so first."""
    bundle.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{bundle}.lock"):
        if (bundle / MANIFEST_NAME).is_file():
            return
        name = (model.model if isinstance(model, Template) else model).name
        log.info("Preparing the model %s. This happens once, and may download its backbone.", name)
        partial = Path(f"{bundle}.partial")
        for leftover in (partial, bundle):
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            if isinstance(model, Template):
                model.fill(partial, fine_tuning)
            else:
                _run_export(model, partial, precision, fine_tuning)
        except BaseException:
            shutil.rmtree(partial, ignore_errors=True)
            raise
        partial.rename(bundle)


def _run_export(model: Path, out: Path, precision: Precision, fine_tuning: bool) -> None:
    options = ["--target", "onnx", "--precision", precision, "--out", str(out)]
    if fine_tuning:
        options.append("--fine-tuning")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "failure.json"
        done = subprocess.run(
            # -P keeps a torch.py or the like in the working folder from being imported.
            [sys.executable, "-P", "-m", _CHILD, str(report), "export", str(model), *options],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONIOENCODING": "utf-8", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            check=False,
        )
        if done.returncode == 0:
            return
        try:
            failure = json.loads(report.read_bytes())
        except (OSError, ValueError):  # It was killed, or could not start.
            failure = {"crash": f"status {done.returncode}"}
    if "error" in failure:
        raise FsmError(failure["error"])
    raise FsmError(f"exporting {model} failed ({failure['crash']}); run `fsm export {model} --target onnx` to see why")
