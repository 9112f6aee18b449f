"""The program of docs/guides/anywhere.md, held to `fsm predict` and `fsm find` with the shipped default."""

import contextlib
import json
import re

import numpy as np
import pytest

from fewshot_mobile import Recognizer
from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
from tests.conftest import ROOT
from tests.finding.toys import PLACED, desk, write_things
from tests.guides import run_page, samples

GUIDE = ROOT / "docs" / "guides" / "anywhere.md"


def steps():
    """The code of each numbered step, and then the checks."""
    return [sample.code for sample in samples(GUIDE, "python")]


def test_it_imports_nothing_of_ours_and_is_as_long_as_it_says():
    assert not any(re.search(r"fewshot_mobile|fsm_export", code) for code in steps())
    lines = [len(re.findall(r'^ *(?!#|""")\S', code, re.MULTILINE)) for code in steps()]
    text = " ".join(GUIDE.read_text(encoding="utf-8").split())
    assert f"Steps 1 to 5 are {sum(lines[:5])} lines of code." in text
    assert f"Steps 7 to 9 add that in {sum(lines[6:9])} lines," in text


@pytest.mark.slow
def test_it_prints_what_the_commands_do(tmp_path, monkeypatch):
    exported = {"fsm export --target onnx --out bundle": f"cp -R '{resolve_bundle(None)}' bundle"}
    monkeypatch.setenv("FSM_HOME", str(tmp_path / "home"))
    write_things(tmp_path / "my-things")
    desk().save(tmp_path / "table.jpg", quality=95)
    printed = run_page(GUIDE, tmp_path, exported)

    predicted, found = (json.loads(line) for line in printed.splitlines() if line.startswith("{"))
    ((label, match, best),) = re.findall(r"^(?!found)(.+), with a match of (\S+) for (.+)$", printed, re.MULTILINE)
    assert (label, best) == (predicted["label"] or "none of these", predicted["best"])
    assert float(match) == pytest.approx(predicted["objects"][best]["match"], abs=0.002)
    hits = re.findall(r"^found (.+), with a match of (\S+) at \[(.+)\]$", printed, re.MULTILINE)
    hits = [(name, float(match), np.array(box.split(), float)) for name, match, box in hits]
    assert hits
    assert_same_finds(hits, [(each["name"], each["match"], each["box"]) for each in found["found"]])


@pytest.mark.slow
def test_it_agrees_on_few_photos_none_of_these_and_a_dim_upright_scene(tmp_path):
    things = write_things(tmp_path / "things")
    recognizer = Recognizer.open(tmp_path / "things.fsm")
    recognizer.teach("keys", sorted((things / "keys").iterdir())[:1])
    recognizer.teach("mug", sorted((things / "mug").iterdir())[:2])
    recognizer.teach_none([things / "hat" / "0.png"])
    recognizer.save()
    (tmp_path / "bundle").symlink_to(resolve_bundle(None))
    scene = desk([*PLACED, ("hat", 60, 260)]).rotate(90, expand=True).point(lambda level: level // 2)
    scene.save(tmp_path / "table.jpg", quality=95)
    port = {}
    with contextlib.chdir(tmp_path):
        exec("\n".join(steps()[:6]), port)  # Finding needs nothing that comes after it.
        exec("\n".join(steps()[6:10]), port)

    predicted = recognizer.predict(tmp_path / "table.jpg")
    hits = port["find"](port["read"](tmp_path / "table.jpg"), port["views"], 2, strictness=0.05)
    assert port["names"][port["best"]] == predicted.best
    assert port["named"][1] == pytest.approx(predicted.objects[predicted.best].match, abs=0.002)
    assert hits
    assert_same_finds(
        [(port["names"][row], match, box) for row, match, box in hits],
        [(each.name, each.match, each.box) for each in recognizer.find(tmp_path / "table.jpg", strictness=0.05)],
    )


def assert_same_finds(hits, wanted):
    """`hits` has the guide's corners, and `wanted` the runtime's x, y, width and height."""
    assert len(hits) == len(wanted)
    for name, match, (x, y, width, height) in wanted:
        corners = np.array([x, y, x + width, y + height])
        ours = min(hits, key=lambda hit: (hit[0] != name, np.abs(hit[2] - corners).max()))
        assert ours[:2] == (name, pytest.approx(match, abs=0.002))
        np.testing.assert_allclose(ours[2], corners, atol=1)
