"""Turns the episodes that accuracy.py measured into the tables of docs/results/accuracy.md."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean

from markdown_tables import markdown

from fewshot_mobile.evaluation.figures import Figure

THINGS = ("instre", "lego", "dreambooth", "grocery", "eth80")
DOMAINS = ("omniglot", "quickdraw", "mnist", "gtsrb", "cifar100")
GROUPS = {"things": THINGS, "domains": DOMAINS}
RESULTS = Path(__file__).parent / "results"

Row = dict[str, float]
Rows = dict[tuple[str, str], list[Row]]
"""The episodes of each set and task. The usual task is named by the empty string."""


def tables(results: Rows) -> str:
    def figure(sets: Sequence[str], key: str, less: str = "", task: str = "") -> str:
        """The mean over sets. With `less`, of the difference in each episode, so that the interval is paired."""
        columns = [
            [row[key] - row.get(less, 0) for row in results.get((name, task), []) if key in row] for name in sets
        ]
        parts = [Figure.of(column) for column in columns if column]
        if not parts:
            return ""
        interval = math.hypot(*(part.interval or 0 for part in parts)) / len(parts)
        return str(Figure(fmean(part.mean for part in parts), interval))

    def calibration(name: str) -> float:
        return sum(abs(fmean(row.get(f"gap {number}", 0) for row in results[name, ""])) for number in range(10))

    def by_set(sets: Sequence[str]) -> list[str]:
        plain = [figure(sets, key) for key in ("accuracy", "named", "false_alarms")]
        return [*plain, f"{fmean(map(calibration, sets)):.1f}", figure(sets, "amortized", "off")]

    def by_group(key: str, less: str = "") -> list[str]:
        return [figure(sets, key, less) for sets in GROUPS.values()]

    lines = {name: [name] for sets in GROUPS.values() for name in sets} | {f"**{k}**": [*v] for k, v in GROUPS.items()}
    films = {"off": "FiLM off", "shared": "One FiLM for all tasks", "amortized": "Amortized FiLM"}
    ablations = {title: [*by_group(key), *by_group(f"{key}, no attention")] for key, title in films.items()}
    ablations["Amortized less one FiLM"] = [*by_group("amortized", "shared"), "", ""]
    tasks = {task or "10 ways, 5 shots": task for _, task in results}
    keys = ("accuracy", "named", "false_alarms", "rooms", "located")
    return "\n\n".join(
        [
            _table(["Set", "Accuracy", "Named", "False alarms", "Calibration", "Gain from FiLM"], lines, by_set),
            _table(["", "Things", "Domains", "Things, no attention", "Domains, no attention"], ablations, list),
            _table(
                ["Things", "Accuracy", "Named", "False alarms", "Rooms named", "Located"],
                {title: [figure(THINGS, key, task=task) for key in keys] for title, task in tasks.items()},
                list,
            ),
        ]
    )


def _table(header: list[str], rows: dict[str, list[str]], cells: Callable[[list[str]], list[str]]) -> str:
    return markdown(header, ([title, *cells(row)] for title, row in rows.items()))
