"""Prints and draws what `fsm predict` finds."""

import dataclasses
from pathlib import Path

from PIL.Image import Image

from fewshot_mobile.cli import asking, console
from fewshot_mobile.cli.reason_words import why_not
from fewshot_mobile.runtime.naming.reasons import CLOSE_FROM
from fewshot_mobile.runtime.photos import intake
from fewshot_mobile.runtime.recognizer import Recognizer
from fewshot_mobile.runtime.results import Prediction
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.picture_files import save_picture

MOST_SHOWN = 100


def answer_all(
    recognizer: Recognizer, files: list[str], strictness: float | None, as_json: bool, show: Path | None
) -> bool:
    """Answers each file as soon as it is read. False if any could not be."""
    tiles: list[Image] = []
    all_read = True
    for file, photo in asking.read_all(files, intake.frames_of):
        if isinstance(photo, FsmError):
            all_read = False
            asking.report_unreadable(file, photo, as_json)
            continue
        prediction = recognizer.predict(photo, strictness)
        if as_json:
            fields = dataclasses.asdict(prediction)
            if prediction.seconds is None:
                del fields["seconds"]
            asking.print_json(file, fields)
        else:
            when = "" if prediction.seconds is None else f" at {prediction.seconds:.1f} s"
            console.say(f"{file}: {in_words(prediction)}{when}")
        if show and len(tiles) < MOST_SHOWN:
            from fewshot_mobile.cli import drawing

            tiles.append(drawing.draw_answer(photo[0], prediction, Path(file).name))
    if show and tiles:
        save_picture(drawing.contact_sheet(tiles), show)
    return all_read


def in_words(prediction: Prediction) -> str:
    """Gives the match, which strictness is compared with. The score would be 100% whenever one object is taught."""
    match = f"match {prediction.objects[prediction.best].match:.2f}"
    if prediction.label is None:
        return f"{why_not(prediction)} (nearest is {prediction.best}, {match})"
    rivals = [name for name, score in prediction.scores.items() if name != prediction.best and score >= CLOSE_FROM]
    return f"{prediction.label} ({match}{f'; could be {rivals[0]}' if rivals else ''})"
