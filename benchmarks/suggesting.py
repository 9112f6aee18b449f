"""Does teaching the photos that `fsm suggest` lists help more than teaching as many at random?

    python benchmarks/suggesting.py fast --data SETS/instre --data SETS/grocery --out suggesting.jsonl

A user has taught one or two photos of each of eight things, and has a folder with more of them and of two other
things. They get a list, teach the photos in it that show their things, and ask again. Each task is saved as it ends,
and a saved one is not run again.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from claims.records import signed
from markdown_tables import markdown
from PIL import Image
from shared_trunk import shared_trunk

from fewshot_mobile import Recognizer
from fewshot_mobile.data.imageset import ImageSet
from fewshot_mobile.data.sets import open_set
from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.coaching import quality
from fewshot_mobile.runtime.coaching.suggestions import Candidate, Doubt, most_helpful
from fewshot_mobile.runtime.photos.copies import SHORT_SIDE

TAUGHT = 8
UNTAUGHT = 2
SHOTS = (1, 2)
"""Tasks take turns."""
TESTS = 4
POOL = range(2, 7)
"""The fewest and the most photos of each thing in the folder."""
LISTED = 8
PICTURES_KEPT = 600
MEASURES = {"top1": "Right first", "named": "Named", "false_alarms": "False alarms"}

Labelled = tuple[Image.Image, str | None]
"""The name is None for a thing that is not taught."""
Record = dict[str, Any]


@dataclass(frozen=True)
class Task:
    first: Sequence[Labelled]
    tests: Sequence[Labelled]
    pool: Mapping[str, Labelled]
    """By file, in a random order."""

    @staticmethod
    def draw(images: ImageSet, number: int) -> "Task":
        rng = random.Random(f"{images.name} {number}")
        shots = SHOTS[number % len(SHOTS)]
        classes = [each for each in images.classes if each.size >= shots + TESTS + POOL[0]]
        first, tests, pool = [], [], []
        for place, thing in enumerate(rng.sample(classes, TAUGHT + UNTAUGHT)):
            name = thing.name if place < TAUGHT else None
            photos = rng.sample(thing.photos, min(thing.size, shots + TESTS + POOL[-1]))
            labelled = [(photo.open(SHORT_SIDE), name) for photo in photos]
            first += labelled[:shots]
            tests += labelled[shots : shots + TESTS]
            pool += labelled[shots + TESTS :]
        return Task(first, tests, {f"{place:03}": each for place, each in enumerate(rng.sample(pool, len(pool)))})


class User:
    """Follows one task, from the same start for each way of choosing."""

    def __init__(self, task: Task, profile: Path, bundle: Bundle) -> None:
        self._task = task
        self._open = partial(Recognizer.open, profile, bundle.folder)
        self._looks = {file: quality.measure(image) for file, (image, _) in task.pool.items()}
        self._start = self._taught(task.first)
        self._first_scores = self._scores(self._start)

    def curve(self, by: Doubt | None, lists: int) -> list[dict[str, float]]:
        """The scores before the first list, and after each. With no `by`, the lists are random."""
        left, taught = list(self._task.pool), list(self._task.first)
        recognizer, curve = self._start, [self._first_scores]
        for _ in range(lists):
            listed = left[:LISTED]
            if by:
                listed = [each.file for each in most_helpful(self._candidates(recognizer, left), LISTED, by)]
            left = [file for file in left if file not in listed]
            taught += [self._task.pool[file] for file in listed]
            recognizer = self._taught(taught)
            curve.append(self._scores(recognizer))
        return curve

    def _taught(self, photos: Sequence[Labelled]) -> Recognizer:
        recognizer = self._open()
        for image, name in photos:
            if name:
                recognizer.teach(name, image)
        return recognizer

    def _candidates(self, recognizer: Recognizer, files: Sequence[str]) -> list[Candidate]:
        return [Candidate(file, recognizer.predict(self._task.pool[file][0]), self._looks[file]) for file in files]

    def _scores(self, recognizer: Recognizer) -> dict[str, float]:
        answers = [(recognizer.predict(image), name) for image, name in self._task.tests]
        shares = {
            "top1": fmean(answer.best == name for answer, name in answers if name),
            "named": fmean(answer.label == name for answer, name in answers if name),
            "false_alarms": fmean(answer.label is not None for answer, name in answers if not name),
        }
        return {measure: round(100 * share, 3) for measure, share in shares.items()}


def run_task(bundle: Bundle, task: Task, by: Doubt, lists: int) -> Record:
    with tempfile.TemporaryDirectory() as scratch, shared_trunk(bundle, PICTURES_KEPT):
        user = User(task, Path(scratch) / "things.fsm", bundle)
        return {"random": user.curve(None, lists), "suggested": user.curve(by, lists)}


def table(records: Sequence[Record]) -> str:
    """In brackets is the gain over random lists, paired by task."""

    def cell(lists: int, measure: str) -> str:
        pairs = [(each["suggested"][lists][measure], each["random"][lists][measure]) for each in records]
        mean = f"{fmean(ours for ours, _ in pairs):.1f}"
        return f"{mean} ({signed(Figure.of([ours - chance for ours, chance in pairs]))})" if lists else mean

    steps = range(len(records[0]["random"]))
    rows = [[lists * LISTED, *(cell(lists, measure) for measure in MEASURES)] for lists in steps]
    return markdown(["Photos listed", *MEASURES.values()], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--data", action="append", required=True, help="a set of things; repeat it for more")
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--tasks", type=int, default=20, help="of each set")
    parser.add_argument("--lists", type=int, default=2)
    parser.add_argument("--by", choices=get_args(Doubt), default="missed")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    bundle = Bundle.open(resolve_bundle(options.model))
    sets = [open_set(place).only(options.split) for place in options.data]
    options.out.touch()
    saved = [json.loads(line) for line in options.out.read_text().splitlines()]
    settings = {name: getattr(options, name) for name in ("model", "split", "lists", "by")}
    records = []
    for number, images in product(range(options.tasks), sets):
        facts = settings | {"set": images.name, "task": number}
        record = next((each for each in saved if facts.items() <= each.items()), None)
        if record is None:
            record = facts | run_task(bundle, Task.draw(images, number), options.by, options.lists)
            with options.out.open("a") as file:
                print(json.dumps(record), file=file)
        records.append(record)
    print(f"{len(records)} tasks", table(records), sep="\n")


if __name__ == "__main__":
    main()
