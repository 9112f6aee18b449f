"""Prints a comparison of two models, in words or as JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from fewshot_mobile.cli import console
from fewshot_mobile.evaluation.comparison import Difference, verdict_of

_MEANINGS = {"accuracy": "right first", "named": "right and named", "false_alarms": "false alarms"}


@dataclass(frozen=True)
class Compared:
    ours: str
    theirs: str
    set: str
    facts: Mapping[str, object]
    figures: Mapping[str, Difference]


def say(compared: Compared, as_json: bool = False) -> None:
    for line in [_as_json(compared)] if as_json else _in_words(compared):
        console.say(line)


def _as_json(compared: Compared) -> str:
    values: dict[str, float | None] = {}
    for name, each in compared.figures.items():
        values[name] = round(each.ours, 2)
        values[f"{name}_against"] = round(each.theirs, 2)
        values[f"{name}_difference"] = round(each.change.mean, 2)
        values[f"{name}_difference_interval"] = each.change.interval and round(each.change.interval, 2)
    about = {"set": compared.set, "against": compared.theirs, **compared.facts}
    return json.dumps({**about, **values, "verdict": verdict_of(compared.figures)})


def _in_words(compared: Compared) -> list[str]:
    about = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in compared.facts.items() if value is not None)
    lines = [f"{compared.set}: {compared.ours} against {compared.theirs} ({about})"]
    for name, each in compared.figures.items():
        interval = "" if each.change.interval is None else f" ± {each.change.interval:.1f}"
        change = f"{each.change.mean:+.1f}{interval}"
        verdict = "no clear difference" if each.verdict == "no better" else each.verdict
        lines.append(f"  {_label(name):16}{each.ours:5.1f}% against {each.theirs:5.1f}%  {change:13} {verdict}")
    return [*lines, _conclusion(compared)]


def _conclusion(compared: Compared) -> str:
    verdict = verdict_of(compared.figures)
    if verdict == "mixed":
        return f"On {compared.set}, {compared.ours} is better than {compared.theirs} in some ways and worse in others."
    doubt = ", as far as this test can tell" if verdict == "no better" else ""
    return f"On {compared.set}, {compared.ours} is {verdict} than {compared.theirs}{doubt}."


def _label(name: str) -> str:
    return _MEANINGS.get(name, name)
