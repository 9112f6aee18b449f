"""Measures the figures of docs/results/accuracy.md: naming as users meet it, with the closer look and the judge.

    python benchmarks/naming.py fast accurate --sets SETS --plot match.png

Each task's looks are kept in the cache folder as it ends, so a stopped run goes on where it was.
The figures of parts that are not run are kept too, if they are of the same weights.
"""

import argparse
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from accuracy_tables import RESULTS
from namers import figures
from namers.figures import Outcome
from namers.looks import Answerer
from namers.tasks import AS_TAKEN, PARTS, STRANGER, Question, Task
from safetensors.torch import save

from fewshot_mobile.data.imageset import FilePhoto
from fewshot_mobile.data.tables import read_table
from fewshot_mobile.models.devices import choose_device
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.models.store import load_model
from fewshot_mobile.runtime.finding.boxes import Boxes, overlap
from fewshot_mobile.runtime.photos.images import load_photo
from fewshot_mobile.support.user_folders import cache_folder

LOCATED_FROM = 0.5


@functools.cache
def true_boxes(folder: Path) -> dict[Path, Boxes]:
    """As shares of each photo: x, y, width and height."""
    if not (folder / "boxes.csv").exists():
        return {}
    table = read_table((folder / "boxes.csv").read_bytes(), ("file", "x", "y", "w", "h"), folder)
    return {folder / file: np.array(box, np.float32) / (load_photo(folder / file).size * 2) for file, *box in table}


def is_well_boxed(box: Boxes, question: Question, folder: Path) -> bool | None:
    """None where the true box is unknown."""
    if question.kind != AS_TAKEN or question.label == STRANGER or not isinstance(question.photo, FilePhoto):
        return None
    if (truth := true_boxes(folder).get(question.photo.path)) is None:
        return None
    return bool(overlap(*(np.r_[each[:2], each[:2] + each[2:]] for each in (box, truth))) >= LOCATED_FROM)


def outcomes_of(task: Task, answerer: Answerer, sets: Path) -> Iterator[Outcome]:
    for question, scores in zip(task.questions, answerer.answers(task), strict=True):
        assert scores.boxes is not None
        best = int(scores.probabilities.argmax())
        is_right = best == question.label
        yield Outcome(
            set=task.set,
            title=task.title,
            task=task.number,
            kind=question.kind,
            is_known=question.label != STRANGER,
            is_right=is_right,
            match=float(scores.match[best]),
            is_located=is_well_boxed(scores.boxes[best], question, sets / task.set) and is_right,
        )


def weights_key(model: NamerModel) -> str:
    return hashlib.sha256(save(model.trained_state())).hexdigest()[:16]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", help="shipped models' names, or model folders")
    parser.add_argument("--sets", type=Path, required=True, help="the folder that holds the sets")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="the kinds of task")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--out", type=Path, default=RESULTS, help="the folder for the figures")
    parser.add_argument("--plot", type=Path, help="draws how often a match is right")
    options = parser.parse_args()
    curves = {}
    for source in options.models:
        name = Path(source).name
        model = load_model(source).model.to(choose_device(options.device))
        if not isinstance(model, NamerModel):
            raise SystemExit(f"{source} has no judge; score it with `fsm evaluate`")
        answerer = Answerer(model, cache_folder() / "looks")
        tasks = [task for part in options.parts for task in PARTS[part](options.sets)]
        outcomes = [each for task in tasks for each in outcomes_of(task, answerer, options.sets)]
        results = figures.record(outcomes, weights_key(model), options.out / f"naming-{name}.json")
        if results["reliability"]:
            curves[name] = results["reliability"]
        print(name, figures.table(results["rows"]), sep="\n\n")
    if options.plot and not curves:
        raise SystemExit("--plot needs the parts things and one-photo")
    if options.plot:
        figures.draw(curves, options.plot)


if __name__ == "__main__":
    main()
