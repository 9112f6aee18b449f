"""`fsm export` and `fsm verify`."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

import typer

from fewshot_mobile.cli import console
from fewshot_mobile.cli.options import Model
from fewshot_mobile.cli.status import status_bar
from fewshot_mobile.support.errors import FsmError

app = typer.Typer()

Precision = Literal["float32", "float16", "compact", "int8"]
_DEFAULT_FOLDERS = {"onnx": "bundle", "coreml": "bundle-ios", "web": "site"}


@app.command()
def export(
    model: Model = None,
    target: Annotated[
        Literal["onnx", "coreml", "web"], typer.Option(help="A bundle for that runtime, or the web app as a site.")
    ] = "onnx",
    out: Annotated[
        Path | None, typer.Option(help="The folder to write.", show_default=", ".join(_DEFAULT_FOLDERS.values()))
    ] = None,
    precision: Annotated[
        Precision | None,
        typer.Option(
            help="How the weights are stored and run.",
            show_default="float32 for onnx, compact for fast's site, else float16",
        ),
    ] = None,
    fine_tuning: Annotated[
        bool | None,
        typer.Option(help="Add the graph with which a device can fine-tune FiLM.", show_default="only for web"),
    ] = None,
    calibration: Annotated[
        Path | None, typer.Option(help="For int8: a folder of photos like those that the bundle will see.")
    ] = None,
) -> None:
    """Export a model, and check the saved files against PyTorch."""
    from fewshot_mobile.runtime.bundle.model_lookup import find_model, resolve_bundle

    console.set_up()
    out = out or Path(_DEFAULT_FOLDERS[target])
    if target == "coreml" and precision == "compact":
        raise FsmError("--precision compact is for onnx and web; Core ML stores its weights in 8 bits with int8")
    if calibration and precision != "int8":
        raise FsmError("--calibration has an effect only with --precision int8; add that, or leave it out")
    folder = find_model(model)
    if target != "web":
        precision = precision or ("float32" if target == "onnx" else "float16")
        _export(folder, target, precision, out, bool(fine_tuning), calibration)
        size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
        console.say(f"Saved {out}: {target}, {precision}, {size / 1e6:.1f} MB.")
        return

    from fewshot_mobile.demo.model import can_fine_tune, site_precision
    from fewshot_mobile.demo.site import write_site

    precision = precision or site_precision(folder)
    if fine_tuning is None:
        fine_tuning = can_fine_tune(folder)
    if calibration:
        with tempfile.TemporaryDirectory() as bundle:
            _export(folder, "onnx", precision, Path(bundle), fine_tuning, calibration)
            write_site(Path(bundle), out)
    else:
        write_site(resolve_bundle(folder, precision, fine_tuning=fine_tuning), out)
    console.say(f"Saved the app as the site {out}. Put it on any HTTPS host.")


def _export(
    model: Path,
    target: Literal["onnx", "coreml"],
    precision: Precision,
    out: Path,
    fine_tuning: bool,
    calibration: Path | None,
) -> None:
    from fsm_export.checks.verify import not_checked
    from fsm_export.exporting import export_model

    checks = export_model(model, target, precision, out, status_bar, fine_tuning, calibration)
    for line in [*map(str, checks), *not_checked(target)]:
        console.say(line)


@app.command()
def verify(bundle: Annotated[Path, typer.Argument(help="A folder made by `fsm export`.")]) -> None:
    """Check a bundle against its manifest and against PyTorch's saved results."""
    from fewshot_mobile.runtime.bundle.opening import read_manifest
    from fsm_export.checks.verify import not_checked, verify_bundle

    console.set_up()
    checks = verify_bundle(bundle)
    for line in [*map(str, checks), *not_checked(read_manifest(bundle).target)]:
        console.say(line)
    if not all(check.passed for check in checks):
        raise FsmError(f"{bundle} disagrees with PyTorch; export it again")
