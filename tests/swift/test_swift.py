"""Builds and tests the Swift package, and checks the Apple-only files as far as a compiler can without Apple's SDKs."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from datetime import datetime, timedelta

import pytest
from safetensors.numpy import load

from fewshot_mobile import Recognizer
from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
from tests.conftest import ROOT
from tests.guides import samples
from tests.swift.exchange import ASKED, KINDS, LESSON, write_exchange
from tests.swift.finding_exchange import frames, write_finding_exchange
from tests.swift.naming_exchange import HEADS, asked_photos, write_naming_exchange

SWIFT_FILES = sorted(path for folder in ("export/swift", "demo_app/ios") for path in (ROOT / folder).rglob("*.swift"))
# One compiler process for each module, which takes about half the time on a machine with few cores.
QUICK_BUILD = "-debug-info-format none -Xswiftc -whole-module-optimization -Xswiftc -num-threads -Xswiftc 1"
APPLE_GUARD = re.compile(r"^ *#(if .*|else|endif)$", re.MULTILINE)


def run(tool, *arguments, **variables):
    if shutil.which(tool) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs Swift 6; on Debian, .ci/install-swift installs it"
        )
    return subprocess.run(
        [tool, *arguments],
        cwd=ROOT,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=1800,
    )


def assert_same_answers(swift, python, photos=ASKED):
    for photo in photos:
        got, wanted = swift.predict(photo), python.predict(photo)
        assert got.scores == pytest.approx(wanted.scores, abs=0.002)
        for name in wanted.objects:
            assert got.objects[name].match == pytest.approx(wanted.objects[name].match, abs=0.002)


@pytest.fixture(scope="module")
def swift_test(tmp_path_factory, tiny_bundle):
    """The result of `swift test`, and the folder in which it exchanged files with Python."""
    run("swift", "--version")
    folder = tmp_path_factory.mktemp("exchange")
    write_exchange(folder, tiny_bundle)
    write_finding_exchange(folder, resolve_bundle(None))
    write_naming_exchange(folder)
    return run("swift", "test", *QUICK_BUILD.split(), FSM_SWIFT_EXCHANGE=str(folder)), folder


@pytest.mark.slow
def test_the_swift_tests_pass_with_no_warning(swift_test):
    done, _ = swift_test
    assert done.returncode == 0, done.stdout
    assert not re.findall(r"\.swift:\d+:\d+: warning: .*", done.stdout)
    assert re.search(r"ExchangeTests\W+test\w+\W+ passed", done.stdout)
    assert re.search(r"ConformanceTests\W+test\w+\W+ passed", done.stdout)
    assert not re.search(r"ExchangeTests\W+test\w+\W+ skipped", done.stdout)


@pytest.mark.slow
@pytest.mark.parametrize("relearn", [False, True], ids=["from its state", "from its photos"])
def test_python_answers_from_a_profile_that_swift_taught(swift_test, tiny_bundle, tmp_path, relearn):
    _, folder = swift_test
    with zipfile.ZipFile(folder / "swift.fsm") as source, zipfile.ZipFile(tmp_path / "photos.fsm", "w") as photos:
        assert source.testzip() is None
        for name in set(source.namelist()) - {"state.safetensors"}:
            photos.writestr(name, source.read(name))
    steps = []
    path = tmp_path / "photos.fsm" if relearn else folder / "swift.fsm"
    swift = Recognizer.open(path, tiny_bundle, progress=lambda *step: steps.append(step))
    python = Recognizer.open(folder / "python.fsm", tiny_bundle)
    assert swift.objects == {name: len(photos) for name, photos in LESSON.items()}
    assert_same_answers(swift, python)
    assert bool(steps) == relearn


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_python_answers_from_the_state_that_swift_learned_for_a_research_model(swift_test, tiny_bundle, kind):
    _, folder = swift_test
    bundle, steps = tiny_bundle.parent / "kinds" / kind, []
    paths = [folder / f"{kind}.{writer}.fsm" for writer in ("swift", "python")]
    assert_same_answers(*(Recognizer.open(path, bundle, progress=lambda *step: steps.append(step)) for path in paths))
    assert not steps
    swift, python = (load(zipfile.Path(path, "state.safetensors").read_bytes()) for path in paths)
    assert {name: value.shape for name, value in swift.items()} == {name: value.shape for name, value in python.items()}


@pytest.mark.slow
def test_python_finds_from_the_state_that_swift_learned(swift_test):
    _, folder = swift_test
    steps = []
    paths = [folder / f"finding.{writer}.fsm" for writer in ("swift", "python")]
    swift, python = (Recognizer.open(path, resolve_bundle(None), progress=lambda *s: steps.append(s)) for path in paths)
    assert swift.find(frames()[0]) == python.find(frames()[0]) != []
    assert not steps
    swift, python = (load(zipfile.Path(path, "state.safetensors").read_bytes()) for path in paths)
    assert swift.keys() == python.keys()
    for name in ("finder.views", "finder.portraits", "finder.counts"):
        assert swift[name].tolist() == python[name].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("head", HEADS)
def test_python_names_by_a_closer_look_from_the_state_that_swift_learned(swift_test, head):
    _, folder = swift_test
    bundle, steps = folder / f"naming.{head}", []
    paths = [folder / f"naming.{head}.{writer}.fsm" for writer in ("swift", "python")]
    swift, python = (Recognizer.open(path, bundle, progress=lambda *step: steps.append(step)) for path in paths)
    assert_same_answers(swift, python, asked_photos())
    assert not steps
    swift, python = (load(zipfile.Path(path, "state.safetensors").read_bytes()) for path in paths)
    assert {name: value.shape for name, value in swift.items()} == {name: value.shape for name, value in python.items()}
    for name in ("gallery.weights", "gallery.spread", "gallery.neighbour"):
        assert swift[name] == pytest.approx(python[name], abs=0.002)


@pytest.mark.slow
def test_python_reads_the_profile_of_format_1_after_swift_has_edited_it(swift_test, tiny_bundle):
    _, folder = swift_test
    recognizer = Recognizer.open(folder / "edited.fsm", tiny_bundle)
    assert recognizer.objects == {"2": 3, "鍵 🔑": 2}
    assert recognizer.predict(ASKED[0]).scores.keys() == {"2", "鍵 🔑"}
    with zipfile.ZipFile(tiny_bundle.parent / "profile.fsm") as old, zipfile.ZipFile(folder / "edited.fsm") as new:
        before, after = (json.loads(file.read("index.json")) for file in (old, new))
        assert new.read("later/note.txt") == old.read("later/note.txt")
        assert set(old.namelist()) - set(new.namelist()) == {photo["file"] for photo in before["objects"][1]["photos"]}
    assert after["objects"] == [before["objects"][0], before["objects"][2] | {"name": "鍵 🔑"}]
    assert (after["later"], after["model"]["later"]) == (before["later"], before["model"]["later"])


@pytest.mark.slow
def test_a_benchmark_result_has_the_documented_form(swift_test):
    def form(value):
        if isinstance(value, dict):
            return {key: form(each) for key, each in value.items()}
        return [form(value[0])] if isinstance(value, list) else {int: float}.get(type(value), type(value))

    _, folder = swift_test
    result = json.loads((folder / "benchmark.json").read_bytes())
    (documented,) = samples(ROOT / "docs" / "specifications" / "fine-tuning.md", "json")
    assert form(result) == form(json.loads(documented.code))
    assert datetime.fromisoformat(result["date"]).utcoffset() == timedelta(0)
    assert result["task"] == {"objects": 3, "photos": 6}
    # The toy model's loss is half the squared distance from three ones, and each step of Adam moves by about 0.005.
    (run,) = result["fine_tuning"]
    assert (run["first_loss"], run["last_loss"]) == pytest.approx((1.5, 1.5 * (1 - 3 * 0.005) ** 2), abs=1e-4)


@pytest.mark.slow
def test_every_apple_only_file_parses(tmp_path):
    """Without the guards, so that what Linux leaves out is read too. It finds no wrong names or types."""
    sources = {path.name: path.read_text(encoding="utf-8") for path in SWIFT_FILES}
    assert len(sources) == len(SWIFT_FILES)
    apple = {name: text for name, text in sources.items() if re.search(r"#if |import (SwiftUI|AVFound)", text)}
    assert {"CoreMLGraph.swift", *(path.name for path in (ROOT / "demo_app/ios/App").iterdir())} <= apple.keys()
    for name, text in apple.items():
        (tmp_path / name).write_text(APPLE_GUARD.sub("", text), encoding="utf-8")
    command = ["swiftc", "-parse", "-whole-module-optimization"]
    done = run(*command, *(tmp_path / name for name in apple))
    assert done.returncode == 0, done.stdout

    (tmp_path / "Broken.swift").write_text(sources["CoreMLGraph.swift"].replace("func run(", "func run(("))
    assert run(*command, tmp_path / "Broken.swift").returncode != 0


@pytest.mark.slow
def test_swift_files_are_formatted():
    done = run("swift", "format", "lint", "--strict", "--configuration", "export/swift/.swift-format", *SWIFT_FILES)
    assert done.returncode == 0, done.stdout


def test_the_guides_samples_are_those_that_swift_compiles():
    def lines(code):
        return "\n".join(line.strip() for line in code.splitlines() if line.strip() and not line.startswith("import"))

    compiled = lines((ROOT / "export/swift/Tests/FewShotMobileTests/GuideTests.swift").read_text(encoding="utf-8"))
    blocks = samples(ROOT / "docs" / "guides" / "ios.md", "swift")
    assert blocks
    for block in blocks:
        assert lines(block.code) in compiled, f"docs/guides/ios.md:{block.line} differs from GuideTests.swift"
