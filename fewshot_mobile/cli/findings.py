"""Prints and draws what `fsm find` finds."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL.Image import Image

from fewshot_mobile.cli import asking, console, drawing, scene_drawing
from fewshot_mobile.runtime.finding.finder import FRAME_SIDE
from fewshot_mobile.runtime.finding.following import FRAMES_A_SECOND
from fewshot_mobile.runtime.finding.search import read_frame
from fewshot_mobile.runtime.photos import videos
from fewshot_mobile.runtime.photos.images import Decoded
from fewshot_mobile.runtime.recognizer import Recognizer
from fewshot_mobile.runtime.results import Box, Found
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.picture_files import save_picture

MOST_SHOWN = 25
_PLACES = (("top left", "top", "top right"), ("left", "middle", "right"), ("bottom left", "bottom", "bottom right"))


@dataclass(frozen=True)
class Request:
    recognizer: Recognizer
    names: Sequence[str] | None
    strictness: float | None
    as_json: bool


@dataclass(frozen=True)
class _Answer:
    frame: Decoded
    found: list[Found]
    seconds: float | None = None

    def title(self, file: str) -> str:
        return file if self.seconds is None else f"{file} at {self.seconds:.2f} s"


def answer_all(request: Request, files: list[str], show: Path | None) -> bool:
    """Answers each file as soon as it is read. False if any could not be."""
    cards: list[Image] = []
    taught = list(request.recognizer.objects)
    all_read = True
    for file, content in asking.read_all(files, _read):
        if isinstance(content, FsmError):
            answer: _Answer | FsmError = content
        elif isinstance(content, Path):
            answer = _answer_video(request, file)
        else:
            answer = _answer_photo(request, file, content)
        if isinstance(answer, FsmError):
            all_read = False
            asking.report_unreadable(file, answer, request.as_json)
        elif show and len(cards) < MOST_SHOWN:
            title = answer.title(Path(file).name)
            cards.append(scene_drawing.draw_scene(answer.frame, answer.found, title, taught, cards=len(files)))
    if show and cards:
        save_picture(drawing.contact_sheet(cards), show)
    return all_read


def _read(file: str) -> Decoded | Path:
    """A video is left to be read a frame at a time."""
    return Path(file) if videos.is_video(Path(file)) else read_frame(file)


def _answer_photo(request: Request, file: str, photo: Decoded) -> _Answer:
    answer = _Answer(photo, request.recognizer.find(photo, request.names, request.strictness))
    _print(file, answer, request.as_json)
    return answer


def _answer_video(request: Request, file: str) -> _Answer | FsmError:
    """Gives the frame in which most was found, to be drawn."""
    follower = request.recognizer.follow(request.names, request.strictness)
    fullest: _Answer | None = None
    try:
        for seconds, frame in videos.stream_frames(Path(file), FRAME_SIDE, FRAMES_A_SECOND):
            answer = _Answer(frame, follower.see(frame), seconds)
            _print(file, answer, request.as_json)
            fullest = max(fullest or answer, answer, key=_total_match)
    except FsmError as error:
        return error
    assert fullest is not None  # A video with no frames is an error.
    return fullest


def _total_match(answer: _Answer) -> float:
    return sum(each.match for each in answer.found)


def _print(file: str, answer: _Answer, as_json: bool) -> None:
    if as_json:
        time = {} if answer.seconds is None else {"seconds": answer.seconds}
        asking.print_json(file, time | {"found": [dataclasses.asdict(each) for each in answer.found]})
    else:
        console.say(f"{answer.title(file)}: {in_words(answer.found, answer.frame.size)}")


def in_words(found: Sequence[Found], size: tuple[int, int]) -> str:
    each = [f"{one.name} (match {one.match:.2f}, {_place_of(one.box, size)})" for one in found]
    return "; ".join(each) or "nothing found"


def _place_of(box: Box, size: tuple[int, int]) -> str:
    across = (box.x + box.width / 2) / size[0]
    down = (box.y + box.height / 2) / size[1]
    return _PLACES[int(3 * down)][int(3 * across)]
