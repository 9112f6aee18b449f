"""Progress of a long run: a bar with the time left on a terminal, and a line now and then in a log file."""

import contextlib
import datetime
import logging
import sys
import time
from collections.abc import Iterator

from fewshot_mobile.cli.console import remark
from fewshot_mobile.runtime.results import Report
from fewshot_mobile.support.errors import printable

LINE_SECONDS = 30


class _Clock:
    """Estimates the time left from the pace since the first step, which is right for a resumed run too."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None

    def left(self, share: float) -> str:
        if self._first is None and share > 0:
            self._first = time.monotonic(), share
        if self._first is None or not self._first[1] < share < 1:
            return ""
        seconds = (time.monotonic() - self._first[0]) * (1 - share) / (share - self._first[1])
        return f"{datetime.timedelta(seconds=round(seconds))} left"


@contextlib.contextmanager
def status_bar(shown: bool = True, *, adds_time: bool = True) -> Iterator[Report]:
    """A function that takes a line on the work and the share of it that is done.

    Work whose pace is uneven estimates its own time left, and puts that in the line.
    """
    time_left = _Clock().left if adds_time else lambda share: ""
    last_line = time.monotonic()
    if not shown:
        logging.disable(logging.WARNING)
    if shown and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        text, left = (TextColumn(field, markup=False) for field in ("{task.description}", "{task.fields[left]}"))
        console = Console(file=sys.stderr)  # This very stream, since the exporters swap it for a silent one.
        with Progress(
            BarColumn(), TaskProgressColumn(), left, text, console=console, transient=True, redirect_stdout=False
        ) as bar:
            task = bar.add_task("starting", total=1, left="")
            yield lambda line, share: bar.update(
                task, description=printable(line), completed=share, left=time_left(share)
            )
        return

    def report(line: str, share: float) -> None:
        nonlocal last_line
        left = time_left(share)
        if shown and time.monotonic() - last_line >= LINE_SECONDS:
            last_line = time.monotonic()
            remark(", ".join(filter(None, [f"{share:.0%}: {line}", left])))

    yield report
