"""`fsm calibrate`."""

import json
import re
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer

from fewshot_mobile.cli import console
from fewshot_mobile.cli.options import AsJson
from fewshot_mobile.cli.recognise import ModelOption, ProfileOption, taught_profile
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS
from fewshot_mobile.support.errors import FsmError

app = typer.Typer()

_DEFAULT_PERCENT = "5"
_PERCENT = re.compile(r"([0-9]{1,3}(?:[.,][0-9]{0,9})?|[.,][0-9]{1,9})\s*%?")


@app.command()
def calibrate(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="FOLDER", readable=False, help="Photos that were not taught, in one subfolder for each object."
        ),
    ] = None,
    strangers: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            readable=False,
            help="Photos of other things and places. By default, each object stands in as a stranger to the rest.",
        ),
    ] = None,
    false_alarms: Annotated[
        str | None,
        typer.Option(
            metavar="PERCENT", help=f"How many strangers in 100 may get a name. By default, {_DEFAULT_PERCENT}."
        ),
    ] = None,
    profile: ProfileOption = None,
    model: ModelOption = None,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="OUT.png", readable=False, help="Draw the trade-off in this picture.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the choice, and store nothing.")] = False,
    reset: Annotated[
        bool, typer.Option("--reset", help=f"Go back to the default strictness, {DEFAULT_STRICTNESS}.")
    ] = False,
) -> None:
    """Choose a profile's strictness from your own photos, and store it."""
    console.set_up()
    if reset:
        if folder or strangers or false_alarms is not None or model or plot or dry_run:
            raise FsmError("--reset measures nothing; give it alone, or with --profile")
        _reset(profile, as_json)
        return
    if folder is None:
        raise FsmError("give a FOLDER with one subfolder of new photos for each object, or --reset")
    percent = parse_percent(_DEFAULT_PERCENT if false_alarms is None else false_alarms)
    opened = taught_profile(profile)
    from fewshot_mobile.cli import calibrating

    request = calibrating.Request(folder, strangers, percent, model, as_json, plot, dry_run)
    calibrating.calibrate(opened, request)


def parse_percent(typed: str) -> Fraction:
    """Takes 5, 5%, 0.5 and 0,5."""
    found = _PERCENT.fullmatch(typed.strip())
    percent = Fraction(found[1].replace(",", ".")) if found else None
    if percent == 0:
        raise FsmError("no number of photos can show that --false-alarms is 0; give a small goal, such as 1")
    if percent is None or percent >= 100:
        raise FsmError(f"--false-alarms is {typed!r}; give a percentage above 0 and below 100, such as 5 or 0.5")
    return percent


def _reset(path: Path | None, as_json: bool) -> None:
    from fewshot_mobile.runtime.profile.editing import Profile

    profile = Profile.open(path, must_exist=True)
    if profile.index.document.get("calibration") is not None:
        profile.set_calibration(None)
        profile.save()
    if as_json:
        print(json.dumps({"strictness": DEFAULT_STRICTNESS}))
    else:
        console.say(f"{profile.path} has the default strictness, {DEFAULT_STRICTNESS}.")
