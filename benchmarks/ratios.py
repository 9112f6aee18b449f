"""Times the runtime against its floor, one plain pass of the backbone, for the table of docs/results/speed.md.

    python benchmarks/ratios.py fast --data SETS/instre --out benchmarks/results/ratios-fast.json

The two sides of a ratio take turns, and their medians are divided. Run it on Linux, while the machine is idle.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import get_args

import camera_frames
import numpy as np
import torch
from PIL import Image
from plain_pass import plain_graph, plain_session

from fewshot_mobile import Follower, Recognizer
from fewshot_mobile.bench.hardware import hardware
from fewshot_mobile.bench.meters import multiply_accumulates
from fewshot_mobile.bench.method import AMORTIZED, HEAD_ALONE, Method, Photos, Pixels
from fewshot_mobile.bench.onnx_methods import onnx_methods
from fewshot_mobile.bench.torch_methods import plain_network, torch_methods
from fewshot_mobile.data.imageset import FilePhoto
from fewshot_mobile.data.sets import open_set
from fewshot_mobile.models.focus.model import as_focus
from fewshot_mobile.models.store import load_model
from fewshot_mobile.runtime.bundle.manifest import Precision
from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.learning import recall
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.profile.editing import Profile

SHOTS = 5
FRAMES = 10
"""Recognitions in a row, as a camera asks for them."""
STREAM = 20
"""Frames of a camera. A steady one is timed once as many have passed."""
SETTLE_SECONDS = 0.1
"""Before each timing, since the threads of NumPy and PyTorch spin for a while after their work."""
PHONE_PHOTO = (4032, 3024)
FSM = (sys.executable, "-m", "fewshot_mobile")
PLAIN_PROCESS = """
import sys, numpy, onnxruntime, PIL.Image
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = {threads}
pixels = numpy.asarray(PIL.Image.open(sys.argv[2]).convert("RGB").resize(({size}, {size})), "float32")
onnxruntime.InferenceSession(sys.argv[1], options).run(None, {{"pixels": pixels.transpose(2, 0, 1)[None]}})
"""
# Not `ru_maxrss`, which a child inherits from its parent.
TEACHING_PROCESS = """
import re, sys, time
from fewshot_mobile import Recognizer
recognizer = Recognizer.open(sys.argv[1] + ".fsm", sys.argv[2], threads={threads})
start = time.perf_counter()
recognizer.teach_folder(sys.argv[1])
recognizer.save()
print(time.perf_counter() - start, re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0])
"""

Figures = dict[str, float]
Objects = Sequence[Sequence[Path]]


def _head_alone(methods: Sequence[Method]) -> Method:
    """A model with no judge has no more than that."""
    by_name = {method.name: method for method in methods}
    return by_name.get(HEAD_ALONE, by_name[AMORTIZED])


def _head_of(bundle: Bundle) -> Method:
    return _head_alone(onnx_methods(bundle, []))


class Ratios:
    """Each of `PARTS` is a method."""

    PARTS = ("passes", "whole", "int8", "files", "phone_files", "adding", "adding_later", "process", "thousand")

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self._options, self._scratch, self.threads = options, scratch, torch.get_num_threads()
        self.model = as_focus(load_model(options.model).model)
        self._bundle = self._open(options.precision)
        classes = open_set(options.data).classes
        paths = [[photo.path for photo in each.photos if isinstance(photo, FilePhoto)] for each in classes]
        self._all = [each[:SHOTS] for each in paths if len(each) >= SHOTS]
        self._objects = self._all[: options.objects]
        self._others = [each[-1] for each in paths if len(each) >= SHOTS][: options.objects]
        self._photos, self._labels = self._decode(self._objects), np.arange(options.objects).repeat(SHOTS).tolist()
        self._in_torch = {method.name: method for method in torch_methods(self.model, [])}

    def passes(self) -> Figures:
        """Of the head alone."""
        photos, labels, plain = Photos.of_pixels(self._photos), self._labels, self._plain
        frames = photos.select(range(FRAMES))
        batch = torch.from_numpy(self._photos[:1]).permute(0, 3, 1, 2).float()
        teach, network = _head_of(self._bundle), plain_network(self.model)
        predictor = teach(photos, labels)
        one_pass = Method("", "", lambda *_: (predictor for _ in network(batch)))
        return {
            "teaching / plain pass": self._ratio(lambda: teach(photos, labels), lambda: plain(len(photos))),
            "recognition / plain pass": self._ratio(lambda: predictor(frames), lambda: plain(FRAMES), 3),
            "multiply-accumulates, teaching / plain pass": (
                multiply_accumulates(_head_alone([*self._in_torch.values()]), photos.select(range(10)), labels[:10])
                / multiply_accumulates(one_pass, photos.select([0]), [0])
            ),
        }

    def whole(self) -> Figures:
        """With the finder's views, the closer looks and the judge, from decoded photos and frames."""
        plain = self._plain
        taught = TeachingSet.of_pixels(self._photos, self._labels)

        def teach() -> None:
            learner = Learner(self._bundle)
            learner.adapt(learner.describe(taught))

        self._teach(self._objects)
        recognizer = self._running
        asked = [Image.open(path).convert("RGB") for path in self._others]
        panning, steady = (frames(self._others, STREAM) for frames in (camera_frames.panning, camera_frames.steady))
        moving, resting = recognizer.follow(), recognizer.follow()

        def see(follower: Follower, frames: Sequence[Image.Image]) -> None:
            for frame in frames:
                follower.see(frame)

        there_and_back = panning + panning[::-1]
        see(moving, panning[:1])
        see(resting, steady)
        works = {
            "teaching with all views": (teach, len(self._photos)),
            "recognition with closer looks": (lambda: recognizer.predict(asked), len(asked)),
            "a frame of a panning camera": (lambda: see(moving, there_and_back), len(there_and_back)),
            "a frame of a steady camera": (lambda: see(resting, steady), len(steady)),
        }
        return {
            f"{name} / plain pass": self._ratio(work, partial(plain, count)) for name, (work, count) in works.items()
        }

    def int8(self) -> Figures:
        bundles = self._open("float32"), self._open("int8")
        photos = Photos.of_pixels(self._photos)
        full, small = (_head_of(bundle)(photos, self._labels) for bundle in bundles)
        sizes = [sum(file.bytes for file in bundle.manifest.files.values()) for bundle in bundles]
        frames = photos.select(range(FRAMES))
        return {
            "recognition, float32 / int8": self._ratio(lambda: full(frames), lambda: small(frames), 3),
            "bytes, int8 / float32": sizes[1] / sizes[0],
        }

    def files(self) -> Figures:
        return {"easyfsl / teaching, from files": self._against_easyfsl(self._objects)}

    def phone_files(self) -> Figures:
        """The same photos, enlarged to the size at which a phone saves them."""
        enlarged = [[self._scratch / f"{row} {shot}.jpg" for shot in range(SHOTS)] for row in range(len(self._objects))]
        for paths, copies in zip(self._objects, enlarged, strict=True):
            for path, copy in zip(paths, copies, strict=True):
                Image.open(path).convert("RGB").resize(PHONE_PHOTO, Image.Resampling.NEAREST).save(copy, quality=90)
        return {"easyfsl / teaching, from 12-megapixel files": self._against_easyfsl(enlarged)}

    def adding(self) -> Figures:
        objects = self._all[: 2 * self._options.objects + 1]
        everything = self._seconds(lambda: self._teach(objects), before=self._forget)
        self._running.forget(str(len(objects) - 1))
        self._running.learn()
        one = self._seconds(lambda: self._teach(objects))
        return {f"adding one object / teaching {len(objects)}": one / everything}

    def adding_later(self) -> Figures:
        """Each side is a whole `fsm teach` process."""
        objects = 10 * self._options.objects
        folder = self._varied(objects, SHOTS)
        profile, first = self._scratch / "later.fsm", self._scratch / "first.fsm"
        teach = [*FSM, "teach", "--model", str(self._bundle.folder), "--profile", str(profile)]
        everything = self._seconds(lambda: subprocess.run([*teach, folder], check=True, capture_output=True))
        shutil.copy(profile, first)
        Image.open(self._all[0][0]).convert("RGB").rotate(10).save(photo := self._scratch / "one more.jpg")
        one = statistics.median(
            self._seconds(
                lambda: subprocess.run([*teach, photo, "--name", "0"], check=True, capture_output=True),
                before=lambda: shutil.copy(first, profile),
            )
            for _ in range(self._options.repeats)
        )
        _erase_cached(profile)
        return {f"adding one photo from a new process / teaching {objects} objects": one / everything}

    def process(self) -> Figures:
        if not self._running.objects:
            self._teach(self._objects)
        self._running.save()
        _erase_cached(self._running.path)
        photo, program = self._objects[0][0], PLAIN_PROCESS.format(threads=self.threads, size=self.model.config.size)
        predict = [*FSM, "predict", str(photo), "--profile", str(self._running.path)]
        floor = [sys.executable, "-c", program, str(plain_graph(self.model, self._bundle)), str(photo)]
        ratio = self._ratio(lambda: subprocess.check_output(predict), lambda: subprocess.check_output(floor), 2)
        return {"fsm predict / plain process": ratio}

    def thousand(self) -> Figures:
        """Ten photos an object. Each size is taught and saved once, in a process of its own."""
        readings = {}
        for photos in (10 * self._options.objects, 100 * self._options.objects):
            folder = self._varied(photos // 10, 10)
            program = TEACHING_PROCESS.format(threads=self.threads)
            output = subprocess.check_output([sys.executable, "-c", program, folder, self._bundle.folder])
            readings[photos] = [float(part) for part in output.split()]
            _erase_cached(folder.with_suffix(".fsm"))
        (few, small), (many, large) = readings.items()
        return {
            f"seconds, {many} photos / {few}": large[0] / small[0],
            f"peak GB, {many} photos": large[1] * 1024 / 1e9,
        }

    def _open(self, precision: Precision) -> Bundle:
        return Bundle.open(resolve_bundle(self._options.model, precision), self.threads)

    def _varied(self, objects: int, shots: int) -> Path:
        """A folder to teach. Where the set has too few objects or photos, they return, cropped differently."""
        folder = self._scratch / f"{objects} by {shots}"
        for name, shot in np.ndindex(objects, shots):
            turn, source = divmod(name, len(self._all))
            image, edge = Image.open(self._all[source][shot % SHOTS]).convert("RGB"), 2 * turn + shot // SHOTS
            (folder / str(name)).mkdir(parents=True, exist_ok=True)
            image.crop((edge, 0, *image.size)).save(folder / str(name) / f"{shot}.jpg", quality=90)
        return folder

    @cached_property
    def _plain(self) -> Callable[[int], None]:
        """Runs so many plain passes."""
        session = plain_session(plain_graph(self.model, self._bundle), self.threads)
        batches = np.ascontiguousarray(self._photos.transpose(0, 3, 1, 2)[:, None], np.float32)

        def plain(count: int) -> None:
            for number in range(count):
                session.run(None, {"pixels": batches[number % len(batches)]})

        plain(1)
        return plain

    @cached_property
    def _running(self) -> Recognizer:
        """With its graphs loaded, as the network of easyfsl is."""
        recognizer = Recognizer.open(self._scratch / "taught.fsm", self._bundle.folder, threads=self.threads)
        recognizer.teach("0", self._objects[0][0])
        recognizer.learn()
        recognizer.forget("0")
        return recognizer

    def _teach(self, objects: Objects) -> None:
        """Those that are not taught yet."""
        for name, paths in enumerate(objects):
            if str(name) not in self._running.objects:
                self._running.teach(str(name), paths)
        self._running.learn()

    def _forget(self) -> None:
        for name in self._running.objects:
            self._running.forget(name)

    def _against_easyfsl(self, objects: Objects) -> float:
        easyfsl, labels = self._in_torch["easyfsl SimpleShot"], self._labels
        easyfsl(Photos((), self._photos[:SHOTS]), labels[:SHOTS])
        return self._ratio(
            lambda: easyfsl(Photos((), self._decode(objects)), labels),
            lambda: self._teach(objects),
            before=self._forget,
        )

    def _decode(self, objects: Objects) -> Pixels:
        size = self.model.config.size, self.model.config.size
        images = (Image.open(path).convert("RGB").resize(size) for paths in objects for path in paths)
        return np.stack([np.asarray(image) for image in images])

    def _seconds(self, work: Callable[[], object], before: Callable[[], object] = lambda: None) -> float:
        clock = time.process_time if self._options.cpu_time else time.perf_counter
        before()
        time.sleep(SETTLE_SECONDS)
        start = clock()
        work()
        return clock() - start

    def _ratio(
        self,
        first: Callable[[], object],
        second: Callable[[], object],
        effort: int = 1,
        before: Callable[[], None] = lambda: None,
    ) -> float:
        """`effort` multiplies the repeats."""
        turns = range(effort * self._options.repeats)
        firsts, seconds = zip(*((self._seconds(first, before), self._seconds(second)) for _ in turns), strict=True)
        return float(statistics.median(firsts) / statistics.median(seconds))


def _erase_cached(profile: Path) -> None:
    """Saving leaves the photos' outputs in the cache folder, which would shorten a later timing."""
    recall.erase(photo["sha256"] for photo in Profile.open(profile).index.photos())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--data", required=True, help="a set with 21 classes of 5 photos")
    parser.add_argument("--parts", nargs="+", choices=Ratios.PARTS, default=Ratios.PARTS)
    parser.add_argument("--precision", choices=get_args(Precision), default="float32", help="not of the plain pass")
    parser.add_argument("--objects", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="for tuning on a busy machine, with one thread")
    parser.add_argument("--out", type=Path, help="a JSON file to update after each part")
    options = parser.parse_args()
    if options.cpu_time and {"adding_later", "process", "thousand"} & set(options.parts):
        parser.error("--cpu-time cannot time other processes; leave adding_later, process and thousand out of --parts")
    with tempfile.TemporaryDirectory() as scratch:
        ratios = Ratios(options, Path(scratch))
        results = json.loads(options.out.read_text()) if options.out and options.out.exists() else {}
        results |= {"model": options.model, "precision": options.precision}
        results |= {"hardware": hardware(ratios.model.device), "threads": ratios.threads}
        for part in options.parts:
            figures = {name: round(value, 3) for name, value in getattr(ratios, part)().items()}
            print(json.dumps(figures), flush=True)
            results |= figures
            if options.out:
                options.out.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
