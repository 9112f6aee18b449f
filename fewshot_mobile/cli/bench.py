"""`fsm bench`."""

from pathlib import Path
from typing import Annotated

import typer

from fewshot_mobile.cli import console
from fewshot_mobile.cli.options import AsJson, Device, Model
from fewshot_mobile.cli.status import status_bar
from fewshot_mobile.support.errors import FsmError

app = typer.Typer()


@app.command()
def bench(
    model: Model = None,
    data: Annotated[list[str] | None, typer.Option(metavar="DIR", help="An image set.", show_default="toys")] = None,
    objects: Annotated[list[int] | None, typer.Option(min=2, help="Objects in a task.", show_default="5")] = None,
    photos: Annotated[list[int] | None, typer.Option(min=1, help="Photos of each.", show_default="5")] = None,
    asked: Annotated[int, typer.Option(min=1, help="Further photos of each to measure accuracy on.")] = 5,
    altered: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Ask them again turned, far, shaken or dim. DIR has photos of empty rooms."),
    ] = None,
    steps: Annotated[list[int] | None, typer.Option(min=1, help="Gradient steps.", show_default="25")] = None,
    method: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A rival.", show_default="all")] = None,
    tasks: Annotated[int, typer.Option(min=0, help="Tasks from each set. 0 only tunes.")] = 1,
    tune: Annotated[
        int, typer.Option(min=0, metavar="N", help="Choose the rivals' learning rates on N validation tasks a set.")
    ] = 0,
    rates: Annotated[Path | None, typer.Option(metavar="FILE", help="Use the rates that this result tuned.")] = None,
    timing: Annotated[bool, typer.Option(help="Without timing, accuracy costs far less, and can be resumed.")] = True,
    resume: Annotated[bool, typer.Option("--resume", help="Add to the result in --out what it lacks.")] = False,
    onnx: Annotated[bool, typer.Option(help="Time ONNX Runtime as well as PyTorch.")] = True,
    browser: Annotated[bool, typer.Option("--browser", help="Time the web app in Chromium instead.")] = False,
    device: Device = "cpu",
    load: Annotated[Path | None, typer.Option(metavar="FILE", help="Show a saved result instead of measuring.")] = None,
    timings: Annotated[Path | None, typer.Option(metavar="FILE", help="Take the times from this result.")] = None,
    merge: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Add a result shared by an app.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the result as JSON, as it grows.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw accuracy against teaching time.")] = None,
    as_json: AsJson = False,
) -> None:
    """Time amortized teaching against gradient fine-tuning. Repeat an option to sweep it."""
    import msgspec

    from fewshot_mobile.bench import presentation, rows
    from fewshot_mobile.data.imageset import FilePhoto
    from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
    from fewshot_mobile.runtime.photos.folders import list_photos

    console.set_up()
    # All that can be refused is refused before the work, which it would waste.
    _check_outputs(out, plot)
    rooms = list_photos(altered) if altered and altered.is_dir() else []
    for is_wrong, problem in (
        (resume and (timing or not out), "--resume goes with --no-timing and --out; timings come from one whole run"),
        (not tasks and not tune, "--tasks 0 only tunes; add --tune 1, or give more tasks"),
        (browser and (load or tune or not timing), "--browser only times; leave out --load, --tune and --no-timing"),
        (altered and not rooms, f"--altered is {altered}, which is no folder of photos; give one of empty rooms"),
        (altered and (browser or load), "--altered goes with a run that measures accuracy, not --browser or --load"),
        (plot and not load and (browser or not tasks or not (timing or timings)), presentation.NOTHING_TO_PLOT),
    ):
        if is_wrong:
            raise FsmError(problem)
    shared = [row for path in merge or [] for row in rows.read_shared(path)]
    timed, tuned, results = (rows.read_results(path) if path else None for path in (timings, rates, load))
    resumed = rows.read_results(out) if resume and out and out.exists() else None
    sizes = objects or [5], photos or [5]

    if results is None:
        with status_bar() as report:
            if browser:
                from fewshot_mobile.bench.browser import browser_benchmark

                growing = browser_benchmark(model, *sizes, steps or [25], tasks, report)
            else:
                from fewshot_mobile.bench.run import Plan, benchmark
                from fewshot_mobile.models.devices import choose_device
                from fewshot_mobile.models.store import load_model

                stored = load_model(model)
                chosen = choose_device(device)
                plan = Plan(
                    data=data or ["toys"],
                    objects=sizes[0],
                    shots=sizes[1],
                    asked=asked,
                    rooms=[FilePhoto(path) for path in rooms],
                    steps=steps or [25],
                    methods=method or [],
                    tasks=tasks,
                    tune=tune,
                    timing=timing,
                    bundle=(lambda: resolve_bundle(model, fine_tuning=True)) if onnx and timing and tasks else None,
                    rates=tuned,
                    resumed=resumed,
                )
                growing = benchmark(stored, plan, chosen, report)
            for results in growing:
                if out and (results.rows or results.trials):
                    rows.write_results(results, out)
    assert results is not None
    results = (results.with_timings(timed) if timed else results).with_rows(shared)
    if out:
        rows.write_results(results, out)
    for line in [msgspec.json.encode(results).decode()] if as_json else presentation.table(results.rows):
        console.say(line)
    if plot:
        presentation.plot(results, plot)


def _check_outputs(out: Path | None, plot: Path | None) -> None:
    for path in filter(None, (out, plot)):
        if (path.exists() and not path.is_file()) or not path.parent.is_dir():
            raise FsmError(f"cannot write {path}; give a file in a folder that exists")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise FsmError(f"--plot is {plot}; give a .png, .svg or .pdf file")
