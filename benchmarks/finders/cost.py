"""What one `find` costs: against one plain pass of the backbone, with many objects, in memory, and beside the rivals.

All sides take turns, and their medians are divided. Run it on Linux, while the machine is idle.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import ImageOps
from plain_pass import plain_graph, plain_session

from fewshot_mobile import Recognizer
from fewshot_mobile.data.scene_sets import SceneSet, evenly_spaced
from fewshot_mobile.evaluation.scenes import Find
from fewshot_mobile.models.focus.model import as_focus
from fewshot_mobile.models.store import load_model
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.finding.search import read_frame
from fewshot_mobile.runtime.photos.folders import list_photos, list_subfolders
from fewshot_mobile.runtime.photos.images import load_photo
from finders.cache import Cache
from finders.rivals import RIVALS, chosen_settings
from finders.trials import SHOTS, Figures, Photos, Results, rounded

FEW = 10
MANY = 100
SCENES = 6
RIVALS_SCENES = 3
PLAIN_PASSES = 10  # in a row, as a search runs its trunk
PHONE_PHOTO = (4032, 3024)
SETTLE_SECONDS = 0.05
# Not `ru_maxrss`, which a child inherits from its parent.
FINDING_PROCESS = r"""
import re, sys
from fewshot_mobile import Recognizer
Recognizer.open(sys.argv[1], sys.argv[2], threads=int(sys.argv[3])).find(sys.argv[4])
print(re.findall(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[0])
"""


def measure(
    model: str, bundle: Bundle, scene_set: SceneSet, extras: Sequence[Path], rivals: Sequence[str], cache: Path
) -> Results:
    """The objects are those of `scene_set`, and then classes of the image sets `extras`."""
    threads = torch.get_num_threads()
    cv2.setNumThreads(threads)
    photos = dict(list(_objects(scene_set, extras).items())[:MANY])
    few_photos = dict(list(photos.items())[:FEW])
    scenes = [scene.path for scene in evenly_spaced(scene_set.scenes, SCENES)]

    with tempfile.TemporaryDirectory() as scratch:
        few = _saved(Path(scratch, "few.fsm"), bundle, few_photos, threads)
        many = _saved(Path(scratch, "many.fsm"), bundle, photos, threads)
        frames = {scene: read_frame(scene) for scene in scenes}
        ours = {
            "plain passes": _plain_passes(model, bundle, threads),
            f"find {FEW}": lambda scene: few.find(frames[scene]),
            f"find {MANY}": lambda scene: many.find(frames[scene]),
        }
        seconds = _median_seconds(ours, [scenes[0], *scenes, *scenes])
        seconds["plain pass"] = seconds.pop("plain passes") / PLAIN_PASSES
        large = Path(scratch, "large.jpg")
        ImageOps.fit(load_photo(scenes[0]), PHONE_PHOTO).save(large, quality=92)
        megabytes = {f"{len(each.objects)} objects": _peak(each.path, bundle, threads, large) for each in (few, many)}
        ours_from_file = f"find {FEW}, from the file"
        side_by_side = {ours_from_file: few.find} | {name: _rival(name, few_photos, cache) for name in rivals}
        seconds |= _median_seconds(side_by_side, [scenes[0], *evenly_spaced(scenes, RIVALS_SCENES)])

    ratios = {
        f"find {FEW} / plain pass": seconds[f"find {FEW}"] / seconds["plain pass"],
        f"find {MANY} / find {FEW}": seconds[f"find {MANY}"] / seconds[f"find {FEW}"],
    }
    ratios |= {f"{name} / {ours_from_file}": seconds[name] / seconds[ours_from_file] for name in rivals}
    return {
        "threads": threads,
        "photos taught": [sum(map(len, each.values())) for each in (few_photos, photos)],
        "seconds": rounded(seconds, 4),
        **rounded(ratios, 2),
        "peak MB, 12-megapixel JPEG": megabytes,
    }


def measure_crowded(model: str, bundle: Bundle, scene_set: SceneSet) -> Results:
    """With the set's own objects alone, in scenes that show many of them. Each thing in view wants a closer look."""
    threads = torch.get_num_threads()
    scenes = evenly_spaced(scene_set.scenes, SCENES)
    frames = {scene.path: read_frame(scene.path) for scene in scenes}
    with tempfile.TemporaryDirectory() as scratch:
        recognizer = _saved(Path(scratch, "things.fsm"), bundle, scene_set.teach, threads)
        plain_passes = _plain_passes(model, bundle, threads)
        methods = {"plain passes": plain_passes, "find": lambda scene: recognizer.find(frames[scene])}
        seconds = _median_seconds(methods, [scenes[0].path, *frames])
    seconds["plain pass"] = seconds.pop("plain passes") / PLAIN_PASSES
    return {
        "threads": threads,
        "objects taught": len(scene_set.teach),
        "objects in view": statistics.median(len(scene.boxes) for scene in scenes),
        "seconds": rounded(seconds, 4),
        "find / plain pass": round(seconds["find"] / seconds["plain pass"], 2),
    }


def _plain_passes(model: str, bundle: Bundle, threads: int) -> Callable[[Path], object]:
    focus = as_focus(load_model(model).model)
    session = plain_session(plain_graph(focus, bundle), threads)
    pixels = np.random.default_rng(0).normal(size=(1, 3, focus.config.size, focus.config.size)).astype(np.float32)
    return lambda scene: [session.run(None, {"pixels": pixels}) for _ in range(PLAIN_PASSES)]


def time_rivals(rivals: Sequence[str], scene_sets: Sequence[SceneSet], cache: Path) -> Results:
    """The median seconds from a scene's file to the answer, with all of its set's objects taught."""
    threads = torch.get_num_threads()
    cv2.setNumThreads(threads)
    by_set = {}
    for scene_set in scene_sets:
        methods = {name: _rival(name, scene_set.teach, cache) for name in rivals}
        scenes = [scene.path for scene in scene_set.scenes]
        by_set[scene_set.name] = _median_seconds(methods, [scenes[0], *scenes])
    results: Results = {"threads": threads}
    for name in rivals:
        seconds = {set_name: each[name] for set_name, each in by_set.items()}
        results[name] = {"seconds a scene": rounded(seconds | {"mean": statistics.mean(seconds.values())}, 2)}
    return results


def _objects(scene_set: SceneSet, extras: Sequence[Path]) -> Photos:
    objects = dict(scene_set.teach)
    for folder in (inner for extra in extras for inner in list_subfolders(extra)):
        objects[f"{folder.parent.name} {folder.name}"] = evenly_spaced(list_photos(folder), SHOTS)
    if len(objects) < MANY:
        sys.exit(f"the sets have {len(objects)} objects, and {MANY} are needed")
    return objects


def _rival(name: str, photos: Photos, cache: Path) -> Find:
    """Only its teaching, which is not timed, may come from the cache."""
    store = Cache(cache)
    find = RIVALS[name].method(chosen_settings(name), store)(photos)
    store.close()
    return find


def _saved(path: Path, bundle: Bundle, photos: Photos, threads: int) -> Recognizer:
    recognizer = Recognizer.open(path, bundle.folder, threads=threads)
    for name, paths in photos.items():
        recognizer.teach(name, paths)
    recognizer.save()
    return recognizer


def _median_seconds(methods: Mapping[str, Callable[[Path], object]], scenes: Sequence[Path]) -> Figures:
    """The first scene only warms them up."""
    turns = [{name: _seconds(partial(method, scene)) for name, method in methods.items()} for scene in scenes]
    return {name: statistics.median(turn[name] for turn in turns[1:]) for name in methods}


def _seconds(work: Callable[[], object]) -> float:
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _peak(profile: Path, bundle: Bundle, threads: int, photo: Path) -> int:
    """The most resident megabytes of a whole process that opens the profile and finds in the photo."""
    command = [sys.executable, "-c", FINDING_PROCESS, *map(str, (profile, bundle.folder, threads, photo))]
    return round(int(subprocess.check_output(command)) * 1024 / 1e6)
