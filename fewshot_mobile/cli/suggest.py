"""`fsm suggest`."""

import json
from typing import Annotated, Literal

import typer

from fewshot_mobile.cli import console
from fewshot_mobile.cli.recognise import ModelOption, ProfileOption, open_taught
from fewshot_mobile.support.errors import FsmError

app = typer.Typer()


@app.command()
def suggest(
    folders: Annotated[list[str], typer.Argument(metavar="FOLDER", help="Folders of unlabelled photos, or photos.")],
    profile: ProfileOption = None,
    model: ModelOption = None,
    count: Annotated[int, typer.Option(min=1, help="How many to list.")] = 10,
    by: Annotated[
        Literal["missed", "entropy", "variation-ratio"], typer.Option(help="How doubt is measured.")
    ] = "missed",
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each photo.")] = False,
) -> None:
    """List the photos that would help most if you taught them, the most doubtful first."""
    console.set_up()
    recognizer = open_taught(profile, model)
    from fewshot_mobile.cli import answers, asking
    from fewshot_mobile.runtime.coaching import quality
    from fewshot_mobile.runtime.coaching.suggestions import Candidate, doubt, most_helpful
    from fewshot_mobile.runtime.photos import intake

    files, candidates = asking.expand(folders), []
    with console.progress_bar() as progress:
        for done, (file, frames) in enumerate(asking.read_all(files, intake.frames_of), 1):
            if isinstance(frames, FsmError):
                console.remark(f"error: {frames}")
            else:
                candidates.append(Candidate(file, recognizer.predict(frames), quality.measure(frames[0].image)))
            progress("Looking", done, len(files))
    for file, prediction, _ in most_helpful(candidates, count, by):
        value = doubt(prediction, by)
        line = json.dumps({"file": file, "doubt": value, "best": prediction.best, "label": prediction.label})
        console.say(line if as_json else f"{file}: doubt {value:.2f}, {answers.in_words(prediction)}")
    if len(candidates) < len(files):
        raise typer.Exit(1)
