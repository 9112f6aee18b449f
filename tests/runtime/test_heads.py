"""The registry of heads, with the package that docs/specifications/heads.md writes out as a head of one's own."""

import importlib.metadata
import json
import os
import runpy
import shutil
import subprocess
import sys
import tomllib

import numpy as np
import pytest
import safetensors.numpy

from fewshot_mobile import FsmError, Head, register_head
from fewshot_mobile.runtime import head as first_release
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.heads import registry
from fewshot_mobile.runtime.heads.focus import FocusHead
from fewshot_mobile.runtime.heads.protocol import ANY_SIZE
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.photos.images import prepare
from fsm_export.checks.parity import check_graphs, check_head
from tests.conftest import ROOT
from tests.guides import samples
from tests.runtime.bundles import edit_manifest
from tests.runtime.pictures import picture, pictures, write_folder

PAGE = ROOT / "docs/specifications/heads.md"
FORMAT_1 = ROOT / "tests/fixtures/format1"
BUNDLES = {"focus": "bundle", "linear": "kinds/film-linear", "distance": "kinds/set-distance"}
FIRST_RELEASE_NAMES = """
    KIND NONE ROUNDS DISTANCE_FLOOR RIDGE_FLOOR SPREAD_PRIOR SPREAD_FLOOR TINY EVIDENCE SETTINGS
    Array Features Settings State Scores fit score softmax sigmoid
"""


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "HEADS", dict(registry.HEADS))
    yield
    sys.modules.pop("cosine_head", None)


@pytest.fixture
def package(tmp_path):
    """The page's package, laid out as pip installs it."""
    folder = tmp_path / "site-packages"
    (metadata := folder / "cosine_head-1.0.dist-info").mkdir(parents=True)
    (module,) = samples(PAGE, "python")
    (project,) = samples(PAGE, "toml")
    (folder / "cosine_head.py").write_text(module.code)
    ((group, entries),) = tomllib.loads(project.code)["project"]["entry-points"].items()
    lines = [f"[{group}]", *(f"{name} = {value}" for name, value in entries.items())]
    (metadata / "entry_points.txt").write_text("\n".join(lines))
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: cosine-head\nVersion: 1.0\n")
    return folder


def with_cosine_head(bundle):
    (fields,) = (each for each in samples(PAGE, "json") if "cosine" in each.code)
    return edit_manifest(bundle, lambda manifest: manifest.update(json.loads(fields.code)))


@pytest.fixture
def cosine_bundle(bundle_copy):
    return with_cosine_head(bundle_copy)


def test_the_module_that_the_first_porting_guide_imports_offers_all_that_it_did():
    assert [name for name in FIRST_RELEASE_NAMES.split() if not hasattr(first_release, name)] == []


@pytest.mark.parametrize("kind", sorted(registry.HEADS.keys() - {"graph"}))  # That has test_graph_head.py.
def test_every_head_gives_the_state_that_it_declares_and_refuses_one_with_no_photos(kind):
    learner = Learner(Bundle.open(FORMAT_1 / BUNDLES[kind]))
    manifest = learner.bundle.manifest
    photos = [prepare(picture(place % 2, place), manifest.photo.size) for place in range(4)]
    adaptation = learner.fit(learner.describe(TeachingSet.of_pixels(photos, [0, 1, 0, -1])))
    shapes = learner.head.state_shapes(manifest.graphs["classifier"].output_shapes, 2, 1)
    assert (learner.head.kind, adaptation.head.keys()) == (kind, shapes.keys())
    for name, shape in shapes.items():
        assert all(size in (ANY_SIZE, has) for size, has in zip(shape, adaptation.head[name].shape, strict=True))
    assert learner.restore(adaptation.encode(), 2, 1)
    assert not learner.restore(adaptation.encode(), 3, 1)
    adaptation.head["counts"][0] = 0
    assert not learner.restore(adaptation.encode(), 2, 1)


@pytest.mark.parametrize(("kind", "taken"), [("focus", 1), ("linear", 3), ("distance", 3)])
def test_only_the_frames_that_a_head_pools_go_through_the_graphs(kind, taken):
    learner = Learner(Bundle.open(FORMAT_1 / BUNDLES[kind]))
    photos = [prepare(photo, learner.bundle.manifest.photo.size) for photo in pictures(0, 3)]
    frames = iter(photos)
    learner.answer(learner.fit(learner.describe(TeachingSet.of_pixels(photos, [0, 0, 1]))), frames)
    assert len(list(frames)) == len(photos) - taken


@pytest.mark.parametrize(("spoilt", "failing"), [("answer.columns", 0), ("answer.means", 1)])
def test_the_graphs_of_a_head_and_what_it_feeds_them_are_checked_against_the_golden_vectors(spoilt, failing):
    bundle = Bundle.open(FORMAT_1 / BUNDLES["linear"])
    golden = safetensors.numpy.load_file(bundle.folder / bundle.manifest.golden)

    def checks():
        return check_graphs("graphs", bundle.run, bundle.manifest, golden), check_head(bundle.manifest, golden)

    assert all(check.passed for check in checks())
    golden[spoilt] = golden[spoilt] + np.float32(0.5)
    assert (checks()[failing].passed, checks()[failing].worst) == (False, spoilt)


def test_a_registered_head_teaches_answers_and_is_restored(fresh, cosine_bundle, package, monkeypatch):
    with pytest.raises(FsmError, match=r"requires 'head:cosine'.*install the package"):
        fresh(model=cosine_bundle)
    register_head(runpy.run_path(package / "cosine_head.py")["CosineHead"])
    recognizer = fresh(["keys", "mug"], count=5, model=cosine_bundle)
    recognizer.teach_none(picture(None))
    recognizer.save()
    answer = recognizer.predict(picture(1, 50))
    assert (answer.best, answer.box) == ("mug", None)
    monkeypatch.setattr(Learner, "describe", None)
    assert fresh(model=cosine_bundle).predict(picture(1, 50)) == answer


def test_the_command_finds_an_installed_head(cosine_bundle, package, tmp_path):
    def fsm(*arguments):
        command = [sys.executable, "-m", "fewshot_mobile", *arguments, "--profile", "things.fsm"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(package), str(ROOT)])}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True).stdout

    picture(1, 50).save(tmp_path / "mug.png")
    fsm("teach", write_folder(tmp_path / "things", ["keys", "mug"]), "--model", cosine_bundle)
    assert json.loads(fsm("predict", "mug.png", "--json"))["best"] == "mug"


def test_an_installed_head_checks_its_own_settings_and_outputs(cosine_bundle, package, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(package)
    Bundle.open(cosine_bundle)
    with pytest.raises(FsmError, match="lacks the setting 'sharpness'"):
        Bundle.open(edit_manifest(cosine_bundle, lambda manifest: manifest["head"]["settings"].clear()))
    other = shutil.copytree(FORMAT_1 / BUNDLES["linear"], tmp_path / "other")
    with pytest.raises(FsmError, match="is damaged: the classifier gives no whole"):
        Bundle.open(with_cosine_head(other))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("import numpy", "import no_such_package", "No module named"),
        ('kind = "cosine"', 'kind = "sine"', "its kind is 'sine'"),
        ("def score", "def scores", "CosineHead lacks score"),
    ],
)
def test_an_installed_head_that_is_broken_is_named(cosine_bundle, package, monkeypatch, old, new, reason):
    monkeypatch.syspath_prepend(package)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    module = package / "cosine_head.py"
    sound = module.read_text()
    module.write_text(sound.replace(old, new))
    with pytest.raises(FsmError, match=rf"cannot load the head 'cosine' from cosine_head:CosineHead: {reason}"):
        Bundle.open(cosine_bundle)
    module.write_text(sound)
    sys.modules.pop("cosine_head", None)
    Bundle.open(cosine_bundle)


def test_installed_packages_are_not_searched_for_a_known_kind(tiny_bundle, monkeypatch):
    monkeypatch.setattr(importlib.metadata, "entry_points", None)
    Bundle.open(tiny_bundle)


def test_a_kind_cannot_be_taken_over_and_only_a_whole_head_is_registered():
    assert register_head(FocusHead) is FocusHead
    with pytest.raises(ValueError, match="'focus' belongs to"):
        register_head(type("Rival", (FocusHead,), {}))
    for wrong in (Head, dict, FocusHead({})):
        with pytest.raises(TypeError):
            register_head(wrong)
