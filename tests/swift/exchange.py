"""Writes what the Python runtime computes, for the Swift package's ExchangeTests to be held to."""

from unittest import mock

import numpy as np
from PIL import Image, ImageFilter

from fewshot_mobile import Recognizer
from fewshot_mobile.runtime.bundle.manifest import GraphSpec, TensorSpec
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.coaching import quality
from fewshot_mobile.runtime.heads import focus
from fewshot_mobile.runtime.learning import film_descent
from fewshot_mobile.runtime.profile.editing import Profile
from tests.conformance.later_version import write_later_bundle, write_later_profile
from tests.runtime.pictures import picture, pictures
from tests.swift.head_tasks import answer_tensors, head_tasks
from tests.swift.recording import Recorder, plain_png, recorded_input, save

LESSON = {"10": pictures(0, 1), "2": pictures(1, 3), "clé": pictures(2, 2)}  # in the order of the head's rows
NONE = pictures(None, 2)
ASKED = [picture(kind, seed=50) for kind in (0, 1, 2, None)]
KINDS = ("film-linear", "set-distance", "none-distance")
# More photos than the cap of those bundles' set adapter, 8, and than their features' 24 dimensions.
LONG_LESSON = {"10": 1, "2": 17, "clé": 9}


def write_exchange(folder, bundle_folder):
    bundle = Bundle.open(bundle_folder)
    recognizer = Recognizer.open(folder / "python.fsm", bundle_folder)
    for name, photos in LESSON.items():
        recognizer.teach(name, photos)
    recognizer.teach_none(NONE)
    recognizer.save()
    write_later_bundle(bundle_folder, folder / "later")
    write_later_profile(folder / "python.fsm", folder / "later", folder / "later.fsm")

    graphs = Recorder(bundle)
    save(_lesson(graphs), folder / "lesson.safetensors")
    graphs.record_golden()
    save(graphs.calls, folder / "calls.safetensors")
    save(_photos(), folder / "photos.safetensors")
    for name, manifest, tensors in head_tasks(bundle.manifest):
        (folder / f"{name}.json").write_bytes(manifest)
        save(tensors, folder / f"{name}.safetensors")
    _write_tuning(folder)
    for kind in KINDS:
        _write_kind(folder, bundle_folder.parent / "kinds" / kind)


def _lesson(graphs):
    """Swift teaches the objects one at a time, last first, so each stage of that is recorded."""
    maps, labels = [], []
    for row, photos in reversed(list(enumerate(LESSON.values()))):
        maps, labels = maps + [graphs.trunk(photo) for photo in photos], labels + [row] * len(photos)
        task = np.mean([graphs.run("set_encoder", each)["embedding"] for each in maps], axis=0)
        film = graphs.run("film_generator", {"task": task})
        features = [graphs.run("classifier", each | film) for each in maps]
    others, asked = ([graphs.run("classifier", graphs.trunk(each) | film) for each in part] for part in (NONE, ASKED))
    settings = graphs.bundle.manifest.head.settings
    state = focus.fit(features + others, labels + [focus.NONE] * len(others), settings)
    photos = {name: np.stack(photos) for name, photos in (LESSON | {"none": NONE, "ask": ASKED}).items()}
    return photos | answer_tensors("answer", [focus.score(state, each, settings) for each in asked])


def _write_kind(folder, bundle_folder):
    """A profile that Swift can relearn from the same copies, and every call that Python made to learn and answer."""
    kind, graphs = bundle_folder.name, Recorder(Bundle.open(bundle_folder))
    size = (graphs.bundle.manifest.photo.size,) * 2
    profile = Profile.open(folder / f"{kind}.python.fsm")
    for number, (name, count) in [*enumerate(LONG_LESSON.items()), (None, (None, 2))]:
        profile.add(name, [profile.hold(plain_png(picture(number, seed, size)), size) for seed in range(count)])
    profile.save()
    asked = [photo.resize(size) for photo in ASKED]
    with mock.patch.object(Bundle, "run", graphs.run):
        recognizer = Recognizer.open(profile.path, bundle_folder, threads=1)
        recognizer.save()
        answers = [recognizer.predict(photo) for photo in asked]
    graphs.record_golden()
    save(graphs.calls, folder / f"{kind}.calls.safetensors")
    scores = np.float32([[answer.scores[name] for name in LONG_LESSON] for answer in answers])
    match = np.float32([[answer.objects[name].match for name in LONG_LESSON] for answer in answers])
    save({"ask": np.stack(asked), "answer.scores": scores, "answer.match": match}, folder / f"{kind}.safetensors")


def _photos():
    """Resizes up, down and one way only, and photos from sharp and bright to blurred and dark."""
    rng = np.random.default_rng(0)
    sizes = [((97, 61), (32, 32)), ((5, 7), (40, 33)), ((300, 9), (224, 9)), ((1, 1), (3, 2)), ((64, 240), (70, 11))]
    cases = [(Image.fromarray(rng.choice(np.uint8([0, 90, 255]), (y, x, 3))), size) for (x, y), size in sizes]
    cases += [(picture(1).filter(ImageFilter.GaussianBlur(radius / 10)), (8, 8)) for radius in range(0, 24, 2)]
    cases += [(Image.eval(picture(1), lambda level, top=top: min(level, top)), (8, 8)) for top in (20, 59, 60)]
    tensors = {}
    for number, (image, size) in enumerate(cases):
        look = quality.measure(image)
        tensors[f"{number}.photo"] = np.asarray(image)
        # One axis at a time, since docs/specifications/formats.md fixes their order and Pillow does not.
        rows = image.resize((size[0], image.height), Image.Resampling.BICUBIC)
        tensors[f"{number}.resized"] = np.asarray(rows.resize(size, Image.Resampling.BICUBIC))
        tensors[f"{number}.quality"] = np.float32([look.brightness, look.sharpness, look.is_dark, look.is_blurred])
    return tensors


def _write_tuning(folder):
    """A made-up gradient graph in which every input counts. Its two rows of rivals must take turns among three."""
    rng = np.random.default_rng(2)
    shapes = {"maps": (1, 16, 3), "film": (1, 3), "own": (1, 2), "rivals": (2, 2)}
    spec = GraphSpec("", tuple(TensorSpec(name, "float32", shape) for name, shape in shapes.items()), ())
    weights, calls = rng.normal(0, 0.3, (57, 6)).astype(np.float32), {}

    def run(graph, tensors):
        values = np.tanh(np.concatenate([tensors[name].ravel() for name in shapes])[None] @ weights)
        outputs = {"direction": values[:, :2], "loss": values[:, 2:3], "gradient": values[:, 3:]}
        call = f"{graph}.{len(calls)}"
        calls.update({f"{call}.in.{name}": recorded_input(name, tensors[name]) for name in shapes})
        calls.update({f"{call}.out.{name}": value for name, value in outputs.items()})
        return outputs

    labels, start = [0, 0, 0, 1, 2, 2, 3], np.float32([[0.01, -0.02, 0.03]])
    trunks = [{"maps": rng.normal(0, 0.5, shapes["maps"]).astype(np.float32)} for _ in labels]
    films, losses = zip(*film_descent.fine_tune(run, {film_descent.GRAPH: spec}, trunks, labels, start, 4), strict=True)
    tensors = {"labels": np.float32(labels), "start": start, "film": films[-1], "losses": np.float32(losses)}
    save(tensors | {f"{at}.maps": trunk["maps"] for at, trunk in enumerate(trunks)}, folder / "tuning.safetensors")
    save(calls, folder / "gradients.safetensors")
