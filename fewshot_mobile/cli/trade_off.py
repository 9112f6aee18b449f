"""What each strictness gains and costs on the user's photos, as a table and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fewshot_mobile.evaluation.rates import Rate, rate_of
from fewshot_mobile.runtime.calibration.choice import Matches
from fewshot_mobile.support.wording import counted

TITLES = ("named", "wrongly named", "false alarms")
_STEPS = [tenths / 10 for tenths in range(1, 10)]


class Rates(NamedTuple):
    named: Rate
    wrongly_named: Rate
    false_alarms: Rate


@dataclass(frozen=True)
class TradeOff:
    matches: Matches
    goal: float  # percent
    chosen: float | None
    before: float

    @property
    def photos(self) -> int:
        return len(self.matches.right) + len(self.matches.wrong)

    @property
    def sample(self) -> str:
        return f"{counted(self.photos, 'photo')} of your objects and {counted(len(self.matches.strangers), 'stranger')}"

    def at(self, strictness: float) -> Rates:
        return Rates(
            _share_named(self.matches.right, self.photos, strictness),
            _share_named(self.matches.wrong, self.photos, strictness),
            _share_named(self.matches.strangers, len(self.matches.strangers), strictness),
        )

    def lines(self) -> Iterator[str]:
        rows: list[tuple[str, ...]] = [("strictness", *TITLES, "")]
        for strictness in self._listed():
            marks = [mark for mark, at in (("chosen", self.chosen), ("before", self.before)) if at == strictness]
            rows.append((str(strictness), *map(str, self.at(strictness)), f"<- {', '.join(marks)}" if marks else ""))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        yield f"{self.sample}, with 95% intervals. The goal is at most {self.goal:g}% false alarms."
        yield ""
        for first, *rates, mark in rows:
            cells = (rate.rjust(width) for rate, width in zip(rates, widths[1:-1], strict=True))
            yield "  ".join([first.ljust(widths[0]), *cells, mark]).rstrip()
        yield ""

    def as_json(self) -> dict[str, Any]:
        return {
            "strictness": self.chosen,
            "before": self.before,
            "goal": self.goal,
            "photos": self.photos,
            "strangers": len(self.matches.strangers),
            "table": [self._row_as_json(strictness) for strictness in self._listed()],
        }

    def _row_as_json(self, strictness: float) -> dict[str, Any]:
        rates = self.at(strictness)._asdict()
        shown = {key: {"percent": rate.percent, "interval": rate.interval} for key, rate in rates.items()}
        return {"strictness": strictness, **shown}

    def _listed(self) -> list[float]:
        return sorted({*_STEPS, self.before, *([] if self.chosen is None else [self.chosen])})


def _share_named(matches: Sequence[float], photos: int, strictness: float) -> Rate:
    named = sum(match >= strictness for match in matches)
    rate = rate_of((photo, photo < named) for photo in range(photos))
    assert rate is not None
    return rate
