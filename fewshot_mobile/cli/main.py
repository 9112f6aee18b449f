"""The `fsm` program: gathers the commands, and turns a user's mistake into one message."""

import sys
from typing import Annotated

import typer

from fewshot_mobile._version import __version__
from fewshot_mobile.cli import bench, calibrate, data, demo, evaluate, export, find, recognise, research, suggest, train
from fewshot_mobile.cli.interrupts import ending_quietly
from fewshot_mobile.support.errors import FsmError, printable
from fewshot_mobile.support.extras import missing_extra

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for commands in (recognise, find, suggest, calibrate, demo, data, train, evaluate, research, export, bench):
    app.add_typer(commands.app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fewshot-mobile {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Teach a recogniser your own things from a few photos, and put it on a phone."""


def mistake_message(error: Exception) -> str | None:
    """What to tell the user, or None if the fault is this program's and deserves a traceback."""
    if isinstance(error, FsmError):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        return missing_extra(error)
    if isinstance(error, OSError):
        return printable(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return None


def main() -> None:
    try:
        with ending_quietly():
            app(prog_name="fsm")
    except Exception as error:
        if (message := mistake_message(error)) is None:
            raise
        sys.exit(f"error: {message}")
