"""What a protocol is asked for, and what it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.runtime.results import Report


@dataclass(frozen=True)
class Request:
    """What the user asked for. None, or nothing, leaves the choice to the protocol."""

    episodes: int | None = None
    ways: Sequence[int] = ()
    shots: Sequence[int] = ()
    targets: int | None = None
    seed: int = 0
    keep_film: bool = False
    plot: bool = False
    head_alone: bool = False
    per_episode: bool = False


@dataclass(frozen=True)
class Result:
    lines: Sequence[tuple[Mapping[str, object], Mapping[str, Figure]]]
    """Facts about the tasks, and the figures measured on them."""
    draw: Callable[[Any], None] | None = None
    """Takes matplotlib axes."""


Run = Callable[[Report], Result]


def curves(across: str, series: Mapping[str, Mapping[int, Figure]], up: str = "accuracy, %") -> Callable[[Any], None]:
    """Accuracies against a count, with their intervals."""

    def draw(axes: Any) -> None:
        for name, points in series.items():
            places = list(points)
            means = [figure.mean for figure in points.values()]
            edges = ([each.mean + sign * (each.interval or 0) for each in points.values()] for sign in (-1, 1))
            axes.plot(places, means, "o-" if len(places) < 15 else "-", label=name)
            axes.fill_between(places, *edges, alpha=0.15)
        axes.set(xlabel=across, ylabel=up)
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")

    return draw
