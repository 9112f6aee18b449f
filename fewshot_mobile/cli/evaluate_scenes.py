"""`fsm evaluate` on scene sets."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from fewshot_mobile.cli import console, differences
from fewshot_mobile.cli.status import status_bar
from fewshot_mobile.data.scene_sets import Scene, SceneSet, open_scene_set
from fewshot_mobile.evaluation import scenes
from fewshot_mobile.evaluation.rates import Rate
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.bundle.shipped_models import DEFAULT_MODEL
from fewshot_mobile.runtime.photos.folders import list_photos
from fewshot_mobile.support.errors import FsmError

SHOTS = 5
SCENES_OF_EACH_OTHER_SET = 10
_REMEDY = "give photos that show none of the objects with --absent, or another scene set"


@dataclass(frozen=True)
class SceneRequest:
    split: str
    shots: Sequence[int]
    scenes: int | None
    absent: Sequence[Path]
    strictness: float


def evaluate_scenes(
    model: str | None, against: str | None, places: Sequence[str], request: SceneRequest, as_json: bool
) -> None:
    sets = [_chosen_scenes(_opened(place), request) for place in places]
    empty = [Scene(path, {}) for folder in request.absent for path in _photos_in(folder)]
    bundle = scenes.bundle_that_finds(model)
    other = None if against is None else scenes.bundle_that_finds(against)
    for whole in sets:
        elsewhere = empty + scenes.scenes_of_others(whole, sets, SCENES_OF_EACH_OTHER_SET)
        for shots in request.shots or [SHOTS]:
            scene_set = whole.sampled(shots, None)
            trials = _trials(bundle, scene_set, elsewhere)
            absent = sum(not trial.is_present for trial in trials)
            absent_in = "other photos" if elsewhere else "own scenes"
            facts = {
                "objects": len(scene_set.teach),
                "shots": max(map(len, scene_set.teach.values())),
                "scenes": len(scene_set.scenes),
                "present": len(trials) - absent,
                "absent": absent,
                "absent_in": absent_in if absent else None,
                "strictness": request.strictness,
            }
            if other is None:
                rates = scenes.rates_of(trials, request.strictness)
                console.say((_as_json if as_json else _as_text)(scene_set.name, facts, rates))
            else:
                figures = scenes.differences_of(trials, _trials(other, scene_set, elsewhere), request.strictness)
                names = model or DEFAULT_MODEL, str(against)
                differences.say(differences.Compared(*names, scene_set.name, facts, figures), as_json)
        if not absent:
            console.warn(f"{whole.name}: false alarms cannot be measured, since no object is ever absent; {_REMEDY}")
        elif not elsewhere:
            console.warn(
                f"{whole.name}: false alarms are counted where a scene has no box of an object, so one that is there "
                f"but unlabelled counts against the model; {_REMEDY}"
            )


def _trials(bundle: Bundle, scene_set: SceneSet, elsewhere: Sequence[Scene]) -> list[scenes.Trial]:
    with status_bar() as report, scenes.taught(bundle, scene_set.teach) as recognizer:
        return scenes.run_trials(partial(recognizer.find, strictness=0), scene_set, elsewhere, report)


def _opened(place: str) -> SceneSet:
    scene_set = open_scene_set(place)
    for note in scene_set.notes:
        console.remark(f"{scene_set.name}: {note}")
    for message in scene_set.unreadable:
        console.warn(f"{message}; it is left out")
    return scene_set


def _photos_in(folder: Path) -> list[Path]:
    if not (photos := list_photos(folder.expanduser())):
        raise FsmError(f"the folder {folder} has no photos; put some in, or leave --absent out")
    return photos


def _chosen_scenes(scene_set: SceneSet, request: SceneRequest) -> SceneSet:
    split = request.split
    if scene_set.is_split and split != "all":
        labelled = {scene.split for scene in scene_set.scenes if scene.boxes}
        if split == "test" and split not in labelled and "validation" in labelled:
            console.remark(f"{scene_set.name}: no test scene has a box, so the validation scenes are scored")
            split = "validation"
        if split not in labelled:
            raise FsmError(f"{scene_set.name} has no {split} scene with a box; choose another --split")
        scene_set = replace(scene_set, scenes=[scene for scene in scene_set.scenes if scene.split == split])
    return scene_set.sampled(None, request.scenes)


def _as_json(name: str, facts: Mapping[str, object], rates: Mapping[str, Rate | None]) -> str:
    values = {key: rate and round(rate.percent, 2) for key, rate in rates.items()}
    ranges = {
        f"{key}_range": [round(edge, 2) for edge in rate.interval] if rate and rate.interval else None
        for key, rate in rates.items()
    }
    return json.dumps({"set": name, **facts, **values, **ranges})


def _as_text(name: str, facts: Mapping[str, object], rates: Mapping[str, Rate | None]) -> str:
    measured = ", ".join(f"{key.replace('_', ' ')} {rate or 'not measured'}" for key, rate in rates.items())
    about = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in facts.items() if value is not None)
    return f"{name}: {measured} ({about})"
