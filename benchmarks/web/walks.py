"""Walks a simulated person to things in real scenes, led by the web app's own guidance.

    PYTHONPATH=benchmarks python benchmarks/web/walks.py --sets SETS --log walks.jsonl

That is on the test scenes. Add `--on table boards` for the validation scenes.
Each walk is added to the log as it ends, and a run makes only those that the log lacks for this model and this
guidance. The model's answers come from the Python runtime, which the browser tests hold the library to.
docs/guides/app.md has the method.
"""

import argparse
import dataclasses
import hashlib
import json
import os
import random
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

import numpy as np
from finders.trials import TEST_SETS, Task, tasks_of
from PIL import Image
from plain_pass import plain_graph, plain_session
from scipy.stats import gamma
from walker import RATE, Walker

from fewshot_mobile import Follower, Recognizer
from fewshot_mobile.data.scene_sets import Scene
from fewshot_mobile.evaluation.rates import rate_of
from fewshot_mobile.evaluation.scenes import bundle_that_finds, taught
from fewshot_mobile.models.focus.model import as_focus
from fewshot_mobile.models.store import load_model
from fewshot_mobile.runtime.bundle.manifest import Precision
from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.coaching import quality
from fewshot_mobile.runtime.photos.images import Pixels, load_photo
from fewshot_mobile.runtime.results import Found
from fewshot_mobile.support.errors import FsmError

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
APP = ROOT / "demo_app" / "web" / "src"
METHOD = [
    *(HERE / name for name in ("guide.ts", "walker.py")),
    *(APP / "coach" / f"{name}.ts" for name in ("guide", "pacer", "sight", "trail")),
    *sorted((ROOT / "fewshot_mobile" / "runtime" / "finding").glob("*.py")),
]
"""A walk is made again once any of these has changed."""
SECONDS = 15
ARRIVAL = "Right in front of you."

Record = dict[str, Any]


@dataclass(frozen=True)
class Walk:
    scene_set: str
    scene: Scene
    name: str

    @property
    def key(self) -> str:
        return f"{self.scene_set}: {self.name} in {self.scene.path.name}"

    @property
    def is_present(self) -> bool:
        return self.name in self.scene.boxes


class App:
    """guide.ts, in a process of its own."""

    def __init__(self, setting: str) -> None:
        command = ["node", "--import", "tsx", str(HERE / "guide.ts"), setting]
        english = os.environ | {"LC_ALL": "en_GB.UTF-8"}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, cwd=ROOT, env=english, stdin=pipe, stdout=pipe, text=True)
        self.bars = self._answer()

    def see(self, frame: Image.Image, found: Sequence[Found], seconds: float) -> Record:
        look = quality.measure(frame)
        message = {
            "seconds": seconds,
            "width": frame.width,
            "height": frame.height,
            "found": [dataclasses.asdict(each) for each in found],
            "dark": bool(look.is_dark),
            "thumbnail": look.thumbnail.tolist(),
        }
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> Record:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise FsmError("guide.ts stopped; it needs Node.js, and `npm ci` in the checkout")
        answer: Record = json.loads(line)
        return answer


class Clock:
    """Adds up the time of the model's answers, and of one plain pass after each."""

    def __init__(self, model: str, bundle: Bundle) -> None:
        focus = as_focus(load_model(model).model)
        self._session = plain_session(plain_graph(focus, bundle), bundle.threads)
        self._pixels = np.zeros((1, 3, focus.config.size, focus.config.size), np.float32)
        self.frames = 0
        self.answering = 0.0
        self.plain = 0.0

    def see(self, follower: Follower, frame: Pixels) -> list[Found]:
        start = time.perf_counter()
        found = follower.see(frame)
        answered = time.perf_counter()
        self._session.run(None, {"pixels": self._pixels})
        self.frames += 1
        self.answering += answered - start
        self.plain += time.perf_counter() - answered
        return found


def walks_of(task: Task, present: int, absent: int) -> Iterator[Walk]:
    """A fixed random order, so that a longer run holds every walk of a shorter one."""
    own = task.scene_set
    for scenes, most, is_present in ((own.scenes, present, True), (task.elsewhere, absent, False)):
        pairs = [(scene, name) for scene in scenes for name in own.teach if (name in scene.boxes) == is_present]
        random.Random(0).shuffle(pairs)
        yield from (Walk(own.name, scene, name) for scene, name in pairs[:most])


def make(walk: Walk, recognizer: Recognizer, app: App, see: Callable[[Follower, Pixels], list[Found]]) -> Record:
    """It ends when the app says that the thing is right in front, or when the time is up."""
    walker = Walker(load_photo(walk.scene.path), np.random.default_rng(list(walk.key.encode())))
    follower = recognizer.follow(walk.name, app.bars["maybe"])
    heard, outcome = [], "late"
    for seconds in np.arange(0, SECONDS, 1 / RATE).tolist():
        frame = walker.frame()
        cue = app.see(frame, see(follower, np.asarray(frame)), seconds)
        if cue["said"]:
            heard.append([seconds, cue["state"], cue["said"]])
            walker.hear(cue["said"], seconds)
        if cue["said"] == ARRIVAL:
            left, top, width, height = cue["box"]
            x, y = walker.in_scene(left + width / 2, top + height / 2)
            boxes = walk.scene.boxes.get(walk.name, ())
            outcome = "right" if any(0 <= x - a <= w and 0 <= y - b <= h for a, b, w, h in boxes) else "wrong"
            break
        walker.step(seconds + 1 / RATE)
    return {"outcome": outcome, "seconds": seconds + 1 / RATE, "heard": heard}


def sightings(record: Record, state: str) -> int:
    """How often the words turned to that state from another."""
    states = [None, *(each for _, each, _ in record["heard"])]
    return sum(now == state != before for before, now in pairwise(states))


def in_two_minutes(count: int, seconds: float) -> str:
    """With the exact 95% interval of a Poisson rate."""
    low, high = gamma.ppf(0.025, count) if count else 0, gamma.ppf(0.975, count + 1)
    rate, low, high = (120 * each / seconds for each in (count, low, high))
    return f"{rate:.2f} ({low:.2f} to {high:.2f})"


def report(title: str, made: Sequence[tuple[Walk, Record]]) -> None:
    present = [(walk, record) for walk, record in made if walk.is_present]
    absent = [record for walk, record in made if not walk.is_present]
    seconds = sum(record["seconds"] for record in absent)
    print(f"{title}: {len(present)} walks, and {seconds / 60:.1f} minutes without the thing")
    for words, outcome in ((f"Reached within {SECONDS} s", "right"), ("Ended at a wrong thing", "wrong")):
        if rate := rate_of((walk.scene.path, record["outcome"] == outcome) for walk, record in present):
            print(f"  {words}: {rate}")
    if times := [record["seconds"] for _, record in present if record["outcome"] == "right"]:
        print(f"  Median seconds to reach it: {np.median(times):.1f}")
    for words, state in (("False sightings", "sure"), ('False "Maybe"s', "maybe")) if absent else ():
        count = sum(sightings(record, state) for record in absent)
        print(f"  {words} in two minutes: {in_two_minutes(count, seconds)}")


def run(options: argparse.Namespace, app: App) -> None:
    bundle = bundle_that_finds(resolve_bundle(options.model, options.precision))
    method = hashlib.sha256(b"".join(path.read_bytes() for path in METHOD)).hexdigest()
    conditions = {"bundle": bundle.hash[:12], "method": method[:12], "setting": options.setting}
    lines = options.log.read_text().split("\n") if options.log.exists() else []
    # A line that does not end was cut short when a run was stopped.
    records = [json.loads(line) for line in lines if line.endswith("}")]
    done = {record["walk"]: record for record in records if conditions.items() <= record.items()}
    clock = Clock(options.model, bundle) if options.timed else None
    see = clock.see if clock else Follower.see
    everything = []
    for task in tasks_of(options.sets, options.on):
        walks = list(walks_of(task, options.walks, options.rooms))
        if missing := [walk for walk in walks if walk.key not in done]:
            with taught(bundle, task.scene_set.teach) as recognizer, options.log.open("a") as log:
                for walk in missing:
                    done[walk.key] = {"walk": walk.key} | conditions | make(walk, recognizer, app, see)
                    print("\n" + json.dumps(done[walk.key]), end="", file=log, flush=True)
        made = [(walk, done[walk.key]) for walk in walks]
        report(task.scene_set.name, made)
        everything += made
    report("All", everything)
    if clock and clock.frames:
        print(f"A frame / plain pass: {clock.answering / clock.plain:.2f}, over the {clock.frames} frames of this run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", type=Path, required=True, help="the folder that holds the sets")
    parser.add_argument("--log", type=Path, required=True, help="a line of JSON for each walk, with all that was said")
    parser.add_argument("--on", nargs="+", default=TEST_SETS, metavar="SET", help="the scene sets to use")
    parser.add_argument("--model", default="fast", help="a shipped model's name, a model folder or a bundle")
    parser.add_argument("--precision", choices=get_args(Precision), default="float32", help="of a model's bundle")
    parser.add_argument("--walks", type=int, default=30, help="the most walks of a set in which the thing is there")
    parser.add_argument("--rooms", type=int, default=12, help="the most walks of a set in which it is not")
    parser.add_argument("--setting", choices=["eager", "balanced", "careful"], default="balanced")
    parser.add_argument("--timed", action="store_true", help="time the new walks' frames against a plain pass")
    options = parser.parse_args()
    try:
        app = App(options.setting)
        with app.process:
            run(options, app)
    except FsmError as error:
        raise SystemExit(error) from None


if __name__ == "__main__":
    main()
