"""Strikes one writer with seeded faults, and judges what each one leaves."""

import gc
import json
import os
import random
import shutil
import signal
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from durability import striking
from durability.writers import Writer, put_back
from fewshot_mobile import FsmError

Tell = Callable[[str, Any], None]
Watch = Callable[[striking.Visit], AbstractContextManager[None]]

FULL_DISK = "full disk"
STRIKES: dict[str, tuple[Watch, Callable[[], None]]] = {
    "kill": (striking.at_each_line, striking.kill),
    "interrupt": (striking.at_each_line, striking.interrupt),
    "failed call": (striking.at_each_file_call, striking.fail),
}
KINDS = (*STRIKES, FULL_DISK)
_PATIENCE_SECONDS = 120


@dataclass
class Tally:
    faults: Counter[str] = field(default_factory=Counter)
    left: Counter[str] = field(default_factory=Counter)
    """How often a fault left the old content, the new, or a cache that could be made again."""
    distinct_points: int = 0
    failures: list[str] = field(default_factory=list)


def in_child(work: Callable[[Tell], None]) -> dict[str, Any]:
    """What `work` told, before it ended or was killed."""
    reading, writing = os.pipe()

    def tell(key: str, value: Any) -> None:
        os.write(writing, json.dumps([key, value]).encode() + b"\n")

    if not (child := os.fork()):
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Python complains there of a zip that was left open.
            signal.alarm(_PATIENCE_SECONDS)
            work(tell)
        except BaseException:
            tell("crash", traceback.format_exc(limit=-3))
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        told = dict(map(json.loads, pipe))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return told if status in (0, -signal.SIGKILL) else told | {"crash": f"status {status}"}


class Campaign:
    def __init__(self, kind: type[Writer], folder: Path) -> None:
        self._work, self._kept = folder / "work", folder / "kept"
        for each in (folder / "inputs", self._work):
            each.mkdir(parents=True)
        os.environ["FSM_HOME"] = str(self._work)
        self._writer = writer = kind(folder / "inputs", self._work)
        writer.lay_out()
        shutil.copytree(self._work, self._kept)
        self._old = None if writer.is_cache else self._content()
        # This also imports all that the writer needs, so that no fault is spent on importing.
        writer.prepare()
        writer.write()
        self._new = self._content()
        self._largest_file = max(path.stat().st_size for path in self._work.rglob("*") if path.is_file())
        self._visits = {name: self._count_visits(watch) for name, (watch, _) in STRIKES.items()}
        gc.freeze()  # A child's collector would otherwise touch, and so copy, every page.

    def run(self, faults: int, rng: random.Random) -> Tally:
        """Only a fault that struck is counted."""
        tally, points = Tally(), set()
        while tally.faults.total() < faults:
            kind = KINDS[tally.faults.total() % len(KINDS)]
            point, turn = self._draw(kind, rng)
            told = self._strike(kind, point, turn)
            if "struck" not in told and "crash" not in told:
                continue
            tally.faults[kind] += 1
            points.add((kind, point, turn))
            try:
                assert "crash" not in told, told["crash"]
                tally.left[told.get("left") or self._judge()] += 1
            except Exception as error:
                tally.failures.append(f"{kind} at {point}, turn {turn}: {type(error).__name__}: {error}")
        tally.distinct_points = len(points)
        return tally

    def _content(self) -> str:
        return json.dumps(self._writer.read(), sort_keys=True)

    def _count_visits(self, watch: Watch) -> dict[str, int]:
        def count(tell: Tell) -> None:
            visits: list[str] = []
            self._writer.prepare()
            with watch(visits.append):
                self._writer.write()
            tell("visits", Counter(visits))

        put_back(self._kept, self._work)
        visits: dict[str, int] = in_child(count)["visits"]
        return visits

    def _draw(self, kind: str, rng: random.Random) -> tuple[str, int]:
        """Each line is as likely as any other, however often it runs."""
        if kind == FULL_DISK:
            return "byte", rng.randrange(self._largest_file)
        point = rng.choice(sorted(self._visits[kind]))
        return point, rng.randrange(self._visits[kind][point])

    def _fault(self, kind: str, point: str, turn: int, tell: Tell) -> AbstractContextManager[None]:
        if kind == FULL_DISK:
            return striking.disk_full_at(turn, lambda: tell("struck", True))
        watch, strike = STRIKES[kind]
        turns: Iterator[int] = iter(range(1 << 60))

        def visit(name: str) -> None:
            if name == point and next(turns) == turn:
                tell("struck", True)
                strike()

        return watch(visit)

    def _strike(self, kind: str, point: str, turn: int) -> dict[str, Any]:
        def attempt(tell: Tell) -> None:
            self._writer.prepare()
            try:
                with self._fault(kind, point, turn, tell):
                    self._writer.write()
            except (FsmError, OSError) as error:  # what the command line shows as one message
                assert "damaged" not in str(error), f"a sound file was called damaged: {error}"
                if kind != "interrupt":
                    tell("left", self._second_try())
            except BaseException:
                if kind != "interrupt":
                    raise
            else:
                assert self._content() == self._new, "it reported success, and did not write"

        put_back(self._kept, self._work)
        return in_child(attempt)

    def _second_try(self) -> str:
        """A program that is told of a failure has lost none of its unsaved work, and can write it later."""
        if not self._writer.is_cache:
            assert self._content() == self._old, "it reported a failure, and changed the file"
        self._writer.write()
        assert self._content() == self._new, "a second try lost something"
        return "remade" if self._writer.is_cache else "old"

    def _judge(self) -> str:
        """As the next program to run. Its lock must be free, and its own write must clear away what was left."""
        found = self._content()
        assert found in (self._old, self._new), f"it left neither the old nor the new: {found[:200]}"
        if self._writer.is_cache:
            return "remade"
        self._writer.prepare()
        self._writer.write()
        assert not list(self._work.rglob("*.partial")), "a partial file outlived the next write"
        assert self._content() == self._new, "the next program's write was lost"
        return "old" if found == self._old else "new"
