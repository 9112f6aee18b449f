"""Why does TaskNorm start so far behind on photos? The backbone alone, before any meta-training."""

from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from markdown_tables import markdown

from claims.records import Records, Runs, beside, figure_of


class Start(NamedTuple):
    title: str
    size: int
    shots: tuple[int, ...]
    options: str = ""


FIRST_STAGE = "photos-first-stage"
ON_FIRST_STAGE = f"--backbone {{models}}/{FIRST_STAGE}"
STARTS = {
    "84": Start("The hub's", 84, (2, 10)),
    "224": Start("The hub's", 224, (2,)),
    "first-stage": Start("After a first stage at 84 px", 84, (2,), ON_FIRST_STAGE),
}
"""The hub's network learned at 224 px."""
NORMS = ("frozen", "tasknorm-i")
WAYS = 10
PHOTOS = "--data {sets}/grocery --data {sets}/caltech101"
UNTRAINED = f"cnaps {PHOTOS} --episodes 1 --ways 2 --set training.learning_rate=1e-12 --set model.head=prototypes"
TEST = f"{PHOTOS} --split validation --ways {WAYS} --targets 2 --episodes 50 --per-episode"

RUNS: Runs = {
    FIRST_STAGE: ("{recipes}/first-stage-photos.toml --sets {sets}", []),
    **{
        f"untrained-{norm}-{name}": (
            f"{UNTRAINED} --set episode.shots=[1,1] --set model.norm={norm} --set model.size={start.size} "
            f"{start.options}".strip(),
            [f"{TEST} --shots {each}" for each in start.shots],
        )
        for name, start in STARTS.items()
        for norm in NORMS
    },
}


def report(records: Records, pictures: Path) -> str:
    rows = []
    for name, start in STARTS.items():
        for frozen, blended in zip(*(records.lines(f"untrained-{norm}-{name}") for norm in NORMS), strict=False):
            cells = figure_of(frozen, "accuracy", 1), beside(blended["accuracy_values"], frozen["accuracy_values"])
            rows.append([frozen["set"], start.title, start.size, WAYS * frozen["shots"], *cells])
    header = ["Set", "Backbone", "Pixels", "Context photos", "Pretrained moments", "TaskNorm-I"]
    return markdown(header, sorted(rows, key=itemgetter(0)))
