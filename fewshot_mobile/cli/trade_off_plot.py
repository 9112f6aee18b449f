"""Draws the trade-off with Pillow, since matplotlib is only installed for training."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from fewshot_mobile.cli.trade_off import TITLES, TradeOff
from fewshot_mobile.evaluation.rates import Rate
from fewshot_mobile.support.lettering import fitted

SIZE = (960, 620)
INKS = ((0, 114, 178), (204, 121, 167), (213, 94, 0))  # of Okabe and Ito's, which suit colour-blind readers
_LEFT, _TOP, _RIGHT, _BOTTOM = 70, 150, 930, 560
_FINER = 3  # Pillow's lines are jagged, so they are drawn larger and then reduced.
_POINTS = 400
_BAND_OPACITY = 36
_DASH = 6
_TEXT = (24, 24, 27)
_FAINT = (100, 100, 110)
_GRID = (228, 228, 231)

_Point = tuple[float, float]
_Ink = tuple[int, int, int]


class _Sheet:
    """Places are in pixels of the finished picture."""

    def __init__(self) -> None:
        self._image = Image.new("RGB", (SIZE[0] * _FINER, SIZE[1] * _FINER), "white")
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def line(self, points: Sequence[_Point], ink: _Ink, width: float = 1) -> None:
        self._draw.line(_finer(points), ink, round(width * _FINER), joint="curve")

    def band(self, points: Sequence[_Point], ink: _Ink) -> None:
        self._draw.polygon(_finer(points), (*ink, _BAND_OPACITY))

    def text(self, place: _Point, text: str, anchor: str, ink: _Ink = _TEXT, size: int = 14) -> None:
        font, line = fitted(text, "", size * _FINER, self._image.width)
        self._draw.text(_finer([place])[0], line, ink, font, anchor=anchor)

    def finished(self) -> Image.Image:
        return self._image.reduce(_FINER)


def draw(trade_off: TradeOff) -> Image.Image:
    sheet = _Sheet()
    _draw_axes(sheet)
    steps = [step / _POINTS for step in range(_POINTS + 1)]
    strictnesses = sorted({*steps, trade_off.chosen or 0})
    curves = list(zip(*map(trade_off.at, strictnesses), strict=True))
    for rates, ink in zip(curves, INKS, strict=True):
        sheet.band(_outline(strictnesses, rates), ink)
    y = _place(0, trade_off.goal)[1]
    for start in range(_LEFT, _RIGHT, 2 * _DASH):
        sheet.line([(start, y), (min(start + _DASH, _RIGHT), y)], _TEXT)
    for rates, ink in zip(curves, INKS, strict=True):
        sheet.line([_place(at, rate.percent) for at, rate in zip(strictnesses, rates, strict=True)], ink, 2.5)
    if trade_off.chosen is not None:
        x = _place(trade_off.chosen, 0)[0]
        sheet.line([(x, _TOP - 8), (x, _BOTTOM)], _TEXT, 1.5)
        sheet.text((x, _TOP - 12), "chosen", "ms")
    _draw_heading(sheet, trade_off)
    return sheet.finished()


def _draw_axes(sheet: _Sheet) -> None:
    for tenths in range(11):
        x, y = _place(tenths / 10, 10 * tenths)
        sheet.line([(x, _TOP), (x, _BOTTOM)], _GRID)
        sheet.line([(_LEFT, y), (_RIGHT, y)], _GRID)
        sheet.text((x, _BOTTOM + 10), f"{tenths / 10:g}", "mt", _FAINT)
        sheet.text((_LEFT - 10, y), f"{10 * tenths}%", "rm", _FAINT)
    sheet.text(((_LEFT + _RIGHT) / 2, _BOTTOM + 44), "strictness", "ms")


def _draw_heading(sheet: _Sheet, trade_off: TradeOff) -> None:
    goal = f"at most {trade_off.goal:g}% false alarms"
    if trade_off.chosen is None:
        title, values = f"No strictness names a photo with {goal}", [""] * len(TITLES)
    else:
        title, values = f"Strictness {trade_off.chosen}, for {goal}", list(map(str, trade_off.at(trade_off.chosen)))
    sheet.text((_LEFT, 36), title, "ls", size=20)
    sheet.text((_LEFT, 60), f"{trade_off.sample}. Bands are 95% intervals, and dashes the goal.", "ls", _FAINT)
    for column, (name, value, ink) in enumerate(zip(TITLES, values, INKS, strict=True)):
        x = _LEFT + column * (_RIGHT - _LEFT) / len(TITLES)
        sheet.line([(x, 86), (x + 26, 86)], ink, 4)
        sheet.text((x + 34, 91), name, "ls", size=15)
        sheet.text((x + 34, 110), value, "ls", _FAINT)


def _outline(strictnesses: Sequence[float], rates: Sequence[Rate]) -> list[_Point]:
    """Along the low ends of the intervals, and back along the high ends."""
    spans = [(at, rate.interval or (0, 100)) for at, rate in zip(strictnesses, rates, strict=True)]
    return [_place(at, low) for at, (low, _) in spans] + [_place(at, high) for at, (_, high) in reversed(spans)]


def _place(strictness: float, percent: float) -> _Point:
    return _LEFT + strictness * (_RIGHT - _LEFT), _BOTTOM - percent / 100 * (_BOTTOM - _TOP)


def _finer(points: Sequence[_Point]) -> list[_Point]:
    return [(x * _FINER, y * _FINER) for x, y in points]
