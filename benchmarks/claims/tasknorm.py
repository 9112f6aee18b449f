"""Why does TaskNorm start so far behind on photos? The pretrained network alone, at two sizes of photo."""

from pathlib import Path

from markdown_tables import markdown

from claims.records import Records, Runs, beside, figure_of

NORMS = ("frozen", "tasknorm-i")
SHOTS = {84: (2, 10), 224: (2,)}
"""By the photos' side. The network learned at 224."""
WAYS = 10
PHOTOS = "--data {sets}/grocery --data {sets}/caltech101"
UNTRAINED = f"cnaps {PHOTOS} --episodes 1 --ways 2 --set training.learning_rate=1e-12 --set model.head=prototypes"
TEST = f"{PHOTOS} --split validation --ways {WAYS} --targets 2 --episodes 50 --per-episode"

RUNS: Runs = {
    f"untrained-{norm}-{size}": (
        f"{UNTRAINED} --set episode.shots=[1,1] --set model.norm={norm} --set model.size={size}",
        [f"{TEST} --shots {each}" for each in shots],
    )
    for size, shots in SHOTS.items()
    for norm in NORMS
}


def report(records: Records, pictures: Path) -> str:
    rows = []
    for size in SHOTS:
        for frozen, blended in zip(*(records.lines(f"untrained-{norm}-{size}") for norm in NORMS), strict=False):
            cells = figure_of(frozen, "accuracy", 1), beside(blended, frozen, "accuracy")
            rows.append([frozen["set"], size, WAYS * frozen["shots"], *cells])
    return markdown(["Set", "Pixels", "Context photos", "Pretrained moments", "TaskNorm-I"], sorted(rows, key=_set_of))


def _set_of(row: list[object]) -> str:
    return str(row[0])
