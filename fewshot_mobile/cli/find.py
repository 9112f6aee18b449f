"""`fsm find`."""

from typing import Annotated

import typer

from fewshot_mobile.cli import console
from fewshot_mobile.cli.recognise import (
    ModelOption,
    ProfileOption,
    ShowOption,
    StrictnessOption,
    check_strictness,
    open_taught,
)

app = typer.Typer()


@app.command()
def find(
    photos: Annotated[
        list[str], typer.Argument(metavar="PHOTO_OR_VIDEO", help="Photos or videos, or folders of them.")
    ],
    names: Annotated[
        list[str] | None, typer.Option("--name", metavar="NAME", help="Seek only this object. May be repeated.")
    ] = None,
    profile: ProfileOption = None,
    model: ModelOption = None,
    strictness: StrictnessOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one line of JSON for each photo, and each frame looked at.")
    ] = False,
    show: ShowOption = None,
) -> None:
    """Say where each taught object is in a scene."""
    console.set_up()
    check_strictness(strictness)
    from fewshot_mobile.cli import asking, findings

    files = asking.expand(photos)
    if show:
        asking.check_picture(show, files, findings.MOST_SHOWN)
    recognizer = open_taught(profile, model, names or (), to_find=True)
    request = findings.Request(recognizer, names or None, strictness, as_json)
    if not findings.answer_all(request, files, show):
        raise typer.Exit(1)
