"""Can VERSA reach the thesis's accuracy on Omniglot (tables 3.1 and 3.2)?"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from markdown_tables import markdown

from claims.learning_curves import draw_learning
from claims.records import OMNIGLOT, Line, Records, Runs, figure_of
from fewshot_mobile.cli.pictures import save_panels
from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.evaluation.results import curves

MODEL = "versa-long"
THESIS = {
    (5, 1): ("99.70 ± 0.20", "0.010 ± 0.005"),
    (5, 5): ("99.75 ± 0.13", "0.007 ± 0.003"),
    (20, 1): ("97.66 ± 0.29", "0.079 ± 0.009"),
    (20, 5): ("98.77 ± 0.18", "0.031 ± 0.004"),
}
"""By ways and shots: accuracy, and negative log-likelihood."""

RUNS: Runs = {
    MODEL: (
        f"{{recipes}}/versa-long.toml {OMNIGLOT}",
        [
            f"{OMNIGLOT} --ways 5 --ways 20 --shots 1 --shots 5 --targets 5 --episodes 600",
            f"{OMNIGLOT} --ways 5 --ways 20 --ways 50 --ways 100 --shots 1 --shots 2 --shots 5 --targets 1 "
            "--episodes 100",
        ],
    )
}


def report(records: Records, pictures: Path) -> str:
    lines = records.lines(MODEL)
    published, sweep = lines[: len(THESIS)], lines[len(THESIS) :]
    series: dict[str, dict[int, Figure]] = {}
    for line in sweep:
        series.setdefault(f"{line['shots']}-shot", {})[line["ways"]] = figure_of(line, "accuracy", 1)
    learning = {"VERSA": [records.curves(MODEL)]}
    panels: dict[str, Callable[[Any], None]] = {
        "Validation, at 60 ways and 1 shot": partial(draw_learning, learning, "validation", "accuracy"),
        "One model at every size of task": curves("ways", series),
    }
    save_panels(panels, pictures / "versa.png")
    header = ["Ways", "Shots", "Accuracy", "The thesis's", "Negative log-likelihood", "The thesis's"]
    return markdown(header, map(_row, published))


def _row(line: Line) -> list[object]:
    accuracy, nll = THESIS[line["ways"], line["shots"]]
    return [line["ways"], line["shots"], figure_of(line, "accuracy", 2), accuracy, figure_of(line, "nll", 3), nll]
