"""The benchmark's table and its plot."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from fewshot_mobile.bench.method import AMORTIZED
from fewshot_mobile.bench.rows import DESKTOP_GPU, Results, Row, Scored
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.picture_files import save_figure

NOTHING_TO_PLOT = "--plot needs both accuracy and time; join a timed run to an untimed one with --timings FILE"


def table(rows: Sequence[Row]) -> list[str]:
    """Markdown lines. A time is divided by that of amortized teaching in the same place, runtime and task."""
    lines = []
    for (place, objects, photos), group in groupby(_in_order(rows), _where):
        same = list(group)
        amortized = {row.runtime: row.seconds for row in same if row.method == AMORTIZED}
        named = [_cells(row, amortized.get(row.runtime)) for row in same]
        header = [name for name in named[0] if any(cells[name] for cells in named)]
        grid = [header, *([cells[name] for name in header] for cells in named)]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        grid.insert(1, ["-" * width for width in widths])
        lines += [f"{place}: {objects} objects, {photos} photos", ""]
        lines += [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in grid] + [""]
    if not any(row.place == DESKTOP_GPU for row in rows):
        lines.append("Desktop GPU: not measured. Run `fsm bench --device cuda`.")
    if all(row.place.startswith("desktop") for row in rows):
        lines.append("Phone: not measured. Share the result of an app's benchmark screen, and add `--merge FILE`.")
    return lines


def plot(results: Results, path: Path) -> None:
    """Accuracy against teaching time, for the first size of task. A method's steps are joined by a line."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

    both = [row for row in _in_order(results.rows) if row.seconds and row.accuracy is not None]
    if not both:
        raise FsmError(NOTHING_TO_PLOT)
    shown = [row for row in both if _where(row)[1:] == _where(both[0])[1:]]
    several_runtimes = len({row.runtime for row in shown}) > 1
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for number, ((method, runtime), group) in enumerate(groupby(shown, lambda row: (row.method, row.runtime))):
        own = list(group)
        colour = f"C{number}"
        points = [(row.seconds, row.accuracy, row.lead_interval or 0) for row in own]
        seconds, accuracy, interval = zip(*points, strict=True)
        label = f"{method}, {runtime}" if several_runtimes else method
        axes.errorbar(seconds, accuracy, interval, fmt="none", color=colour, elinewidth=0.7, alpha=0.6)
        marker, size = ("*", 17) if method == AMORTIZED else ("o", 6)
        axes.plot(seconds, accuracy, marker=marker, markersize=size, color=colour, label=label, zorder=3)
        if method == AMORTIZED:
            axes.axhline(accuracy[0], color=colour, linewidth=0.8, linestyle=":")
        offset = 5, -12 if number % 2 else 6  # Neighbours' labels take turns above and below.
        for row, x, y in zip(own, seconds, accuracy, strict=True):
            if row.steps:
                axes.annotate(f"{row.steps} steps", (x, y), offset, textcoords="offset points", size=8, color=colour)
    first = shown[0]
    title = f"The model {results.model}: {first.objects} objects, {first.photos} photos, {len(first.accuracies)} tasks"
    axes.set(xscale="log", xlabel=f"seconds to teach, {first.place}", ylabel="accuracy, %", title=title)
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    times = [row.seconds or 0 for row in shown]
    axes.set_xlim(min(times) / 1.5, max(times) * 2)
    axes.set_ylim(top=min(axes.get_ylim()[1], 101))
    axes.grid(alpha=0.3)
    note = "Bars: 95% interval of the\ndifference from amortized" if len(first.accuracies) > 1 else None
    figure.legend(loc="outside right upper", fontsize="small", title=note, title_fontsize="small", alignment="left")
    save_figure(figure, path)


def _where(row: Row) -> tuple[str, int, int]:
    return row.place, row.objects, row.photos


def _in_order(rows: Sequence[Row]) -> list[Row]:
    """Tables and methods as they first appear, but with those that take no steps first."""
    tables = [_where(row) for row in rows]
    methods = [row.method for row in rows]
    return sorted(
        rows,
        key=lambda row: (tables.index(_where(row)), row.runtime, row.steps > 0, methods.index(row.method), row.steps),
    )


def _cells(row: Row, amortized_seconds: float | None) -> dict[str, str]:
    def shown(value: float | None, form: str, interval: float | None = None) -> str:
        if value is None:
            return ""
        return format(value, form) + ("" if interval is None else f" ± {interval:.1f}")

    altered = row.altered or Scored()
    return {
        "Runtime": row.runtime,
        "Method": row.method,
        "Steps": str(row.steps or ""),
        "Rate": shown(row.learning_rate, "g"),
        "Seconds": shown(row.seconds, ".4f" if row.place == DESKTOP_GPU else ".2f"),
        "/ amortized": shown(row.seconds / amortized_seconds if row.seconds and amortized_seconds else None, ".1f"),
        "Peak MB": shown(row.peak_megabytes, ".0f"),
        "GMAC": shown(row.multiply_accumulates and row.multiply_accumulates / 1e9, ".1f"),
        "Tasks": str(len(row.accuracies) or ""),
        "Accuracy": shown(row.accuracy, ".1f", row.accuracy_interval),
        "Lead": shown(row.lead, "+.1f", row.lead_interval),
        "Altered": shown(altered.accuracy, ".1f", altered.accuracy_interval),
        "Lead, altered": shown(altered.lead, "+.1f", altered.lead_interval),
    }
