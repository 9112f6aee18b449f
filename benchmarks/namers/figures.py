"""From answers to the tables and the curve of docs/results/accuracy.md."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from accuracy_tables import DOMAINS, THINGS
from markdown_tables import markdown

from fewshot_mobile.evaluation.conditions import CONDITIONS
from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS
from fewshot_mobile.training.namer.calibration import STRANGER_SHARE
from namers.tasks import AS_TAKEN, EMPTIED, PLACE, ROOM, UNLIKE

BINS = 10
FEWEST_IN_A_BIN = 20


@dataclass(frozen=True)
class Outcome:
    """Of one question. `match` is the best object's."""

    set: str
    title: str
    task: int
    kind: str
    is_known: bool
    is_right: bool
    match: float
    is_located: bool | None


Row = dict[str, str]

_MEASURES: dict[str, Callable[[Outcome], bool | None]] = {
    "Right first": lambda each: each.is_right if each.is_known else None,
    "Named": lambda each: each.is_right and each.match >= DEFAULT_STRICTNESS if each.is_known else None,
    "Misnamed": lambda each: not each.is_right and each.match >= DEFAULT_STRICTNESS if each.is_known else None,
    "False alarms": lambda each: None if each.is_known else each.match >= DEFAULT_STRICTNESS,
    "Located": lambda each: each.is_located,
}
"""None where a measure does not apply."""


def rows_of(outcomes: Sequence[Outcome]) -> dict[str, Row]:
    def row(sets: Collection[str], title: str = "5 shots", kinds: Collection[str] = (AS_TAKEN,)) -> Row:
        chosen = [each for each in outcomes if each.set in sets and each.title == title and each.kind in kinds]
        return {name: _figure(chosen, measure) for name, measure in _MEASURES.items()}

    rows = {
        "Things, as taken": row(THINGS),
        "Things, altered": row(THINGS, kinds=CONDITIONS),
        **{f"Things, {kind}": row(THINGS, kinds=[kind]) for kind in CONDITIONS},
        "Things, from one photo": row(THINGS, "1 shot"),
        "Domains": row(DOMAINS),
        **{name: row([name]) for name in (*THINGS, *DOMAINS)},
        **{f"Unlike objects: {count}": row(["unlike"], f"{count} unlike") for count in UNLIKE},
        "Empty rooms": row(THINGS, kinds=[ROOM]),
        **{f"Emptied places: {count} taught": row(["objects"], f"{count} emptied", [PLACE]) for count in EMPTIED},
    }
    return {title: cells for title, cells in rows.items() if any(cells.values())}


def _figure(outcomes: Sequence[Outcome], measure: Callable[[Outcome], bool | None]) -> str:
    """Every set counts the same, and so does every task of a set."""
    hits: dict[str, dict[int, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for each in outcomes:
        if (hit := measure(each)) is not None:
            hits[each.set][each.task].append(hit)
    parts = [Figure.of([100 * fmean(task) for task in tasks.values()]) for tasks in hits.values()]
    if not parts:
        return ""
    interval = math.hypot(*(part.interval or 0 for part in parts)) / len(parts)
    return str(Figure(fmean(part.mean for part in parts), interval))


def table(rows: dict[str, Row]) -> str:
    return markdown(["", *_MEASURES], ([title, *row.values()] for title, row in rows.items()))


def reliability(outcomes: Sequence[Outcome], stranger_share: float) -> list[tuple[float, float]]:
    """For each tenth of the match, its mean and how often the best object is right, if so many photos are strangers."""
    asked = [each for each in outcomes if each.set in THINGS and each.kind != ROOM]
    counts = Counter(each.is_known for each in asked)
    weights = {known: (1 - stranger_share if known else stranger_share) / count for known, count in counts.items()}
    bins = defaultdict(list)
    for each in asked:
        bins[min(int(BINS * each.match), BINS - 1)].append(each)
    points = []
    for own in (bins[place] for place in sorted(bins) if len(bins[place]) >= FEWEST_IN_A_BIN):
        counted = [weights[each.is_known] for each in own]
        points.append((fmean([each.match for each in own], counted), fmean([each.is_right for each in own], counted)))
    return points


def curves_of(outcomes: Sequence[Outcome]) -> dict[str, list[tuple[float, float]]]:
    return {f"{share:.0%} strangers": reliability(outcomes, share) for share in (STRANGER_SHARE, 1 - STRANGER_SHARE)}


def record(outcomes: Sequence[Outcome], weights: str, path: Path) -> dict[str, Any]:
    """Adds the figures to those that the file has of the same weights, and gives them all."""
    earlier = json.loads(path.read_bytes()) if path.exists() else {}
    results: dict[str, Any] = {"weights": weights, "rows": {}, "reliability": {}}
    if earlier.get("weights") == weights:
        results = earlier
    rows = rows_of(outcomes)
    results["rows"] |= rows
    if rows.keys() >= {"Things, as taken", "Things, from one photo"}:  # The curve is over both.
        results["reliability"] = curves_of(outcomes)
    path.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    return results


def draw(curves: dict[str, dict[str, list[tuple[float, float]]]], path: Path) -> None:
    """A panel for each model."""
    from matplotlib import figure

    picture = figure.Figure(figsize=(3.8 * len(curves), 3.8), layout="constrained")
    for axes, (model, own) in zip(picture.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True):
        axes.plot([0, 1], [0, 1], color="grey", linewidth=0.8, linestyle=":")
        for (label, points), marker in zip(own.items(), "os", strict=True):
            axes.plot(*zip(*points, strict=True), marker=marker, markersize=4, label=label)
        axes.set(title=model, xlabel="match", ylabel="share that is right", xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small", loc="lower right")
    picture.savefig(path, dpi=110)
