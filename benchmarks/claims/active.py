"""Does labelling the most uncertain photo beat labelling a random one (thesis, section 4.7)?"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from markdown_tables import markdown
from numpy.typing import NDArray

from claims import cnaps
from claims.records import OMNIGLOT, Records, Runs, signed
from fewshot_mobile.cli.pictures import save_panels
from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.evaluation.results import curves


class Study(NamedTuple):
    title: str
    training: str
    options: str


CNAPS, _ = cnaps.RUNS[cnaps.MODEL]
PROTONET = (
    f"protonet {OMNIGLOT} --episodes 300 --ways 20 --set episode.targets=3 --set training.validations=1 "
    "--set training.validation_episodes=10"
)
KEPT = f"{OMNIGLOT} --keep-film"
GROCERIES = "--data {sets}/grocery --keep-film"
STUDIES = {
    f"{cnaps.MODEL}:active": Study("CNAPs, Omniglot", CNAPS, OMNIGLOT),
    f"{cnaps.MODEL}:active-kept": Study("CNAPs, Omniglot, FiLM kept", CNAPS, KEPT),
    f"{cnaps.MODEL}:active-groceries": Study("CNAPs, groceries, FiLM kept", CNAPS, GROCERIES),
    "protonet:active-kept": Study("Prototypes, Omniglot, moments kept", PROTONET, KEPT),
}
ACQUISITIONS = {"entropy": "Entropy", "variation-ratio": "Variation ratio"}
SEEDS = range(5)
"""Each draws one task from each of Omniglot's 20 test alphabets. They are apart so that a stopped run loses little."""
TEST = "--protocol active --ways 10 --episodes 20 --per-episode"

RUNS: Runs = {
    name: (study.training, [f"{study.options} {TEST} --seed {seed}" for seed in SEEDS])
    for name, study in STUDIES.items()
}


def report(records: Records, pictures: Path) -> str:
    """Of the studies that have been run. A gain is over random choice on the same task."""
    panels = {}
    rows = []
    for name, study in STUDIES.items():
        if not records.lines(name):
            continue
        random = _accuracies(records, name, "random")
        gains = {title: _accuracies(records, name, each) - random for each, title in ACQUISITIONS.items()}
        series = {title: dict(enumerate(map(Figure.of, gain.T.tolist()))) for title, gain in gains.items()}
        panels[study.title] = curves("photos labelled", series, "gain over random, points")
        last = [signed(Figure.of(gain[:, -1].tolist())) for gain in gains.values()]
        rows.append([study.title, len(random), f"{random[:, 0].mean():.1f}", f"{random[:, -1].mean():.1f}", *last])
    save_panels(panels, pictures / "active.png")
    return markdown(["Model and set", "Tasks", "At 5 shots", "After 30 random labels", *ACQUISITIONS.values()], rows)


def _accuracies(records: Records, name: str, acquisition: str) -> NDArray[np.float64]:
    """[tasks, labels added]"""
    return np.concatenate([line["curves"] for line in records.lines(name) if line["acquisition"] == acquisition])
