import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fewshot_mobile import Recognizer
from fewshot_mobile.cli import trade_off_plot
from tests.conftest import ROOT
from tests.guides import run_page
from tests.runtime.bundles import edit_manifest
from tests.runtime.commands import PROFILE
from tests.runtime.pictures import picture, pictures, write_video
from tests.runtime.profiles import index_of, rewrite

NAMES = ["keys", "mug", "hat"]
BOTH = ("calibrate", "new", "--strangers", "others")


def write(folder, images):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images):
        image.save(Path(folder) / f"{number}.png")


@pytest.fixture(autouse=True)
def _photos(taught):
    for kind, name in enumerate(NAMES):
        write(f"new/{name}", pictures(kind, 8, start=100))
    write("others", [*pictures(None, 12), *pictures(3, 6), *pictures(4, 6)])


def chosen_row(result):
    (row,) = (row for row in result["table"] if row["strictness"] == result["strictness"])
    return row


def test_the_table_is_what_predict_then_does(fsm):
    outcome = fsm(*BOTH, "--false-alarms", "20%", "--json")
    (result,) = outcome.lines
    assert (outcome.status, outcome.err, result["stored"]) == (0, "", True)
    assert (result["photos"], result["strangers"], result["goal"], result["before"]) == (24, 24, 20, 0.5)
    assert index_of(PROFILE)["calibration"] == {"strictness": result["strictness"], "model": "tiny"}
    assert chosen_row(result)["false_alarms"]["percent"] <= 20
    for row, given in ((chosen_row(result), ()), (result["table"][-1], ("--strictness", 0.9))):
        own, others = (fsm("predict", folder, "--json", *given).lines for folder in ("new", "others"))
        counts = {
            "named": sum(line["label"] == Path(line["file"]).parent.name for line in own),
            "wrongly_named": sum(line["label"] not in (None, Path(line["file"]).parent.name) for line in own),
            "false_alarms": sum(line["label"] is not None for line in others),
        }
        for key, count in counts.items():
            low, high = row[key]["interval"]
            assert row[key]["percent"] == pytest.approx(100 * count / 24)
            assert low - 1e-9 <= row[key]["percent"] <= high + 1e-9 and high - low > 10


def test_it_prints_a_table_draws_a_plot_and_can_be_undone(fsm):
    outcome = fsm(*BOTH, "--plot", "plot.png")
    strictness = Recognizer.open(PROFILE).strictness
    assert re.search(r"^strictness +named +wrongly named +false alarms$", outcome.out, re.MULTILINE)
    assert re.search(rf"^{strictness} .*\(.* to .*\)  <- chosen", outcome.out, re.MULTILINE)
    assert f"Saved a strictness of {strictness} in " in outcome.out
    below_the_legend = np.asarray(Image.open("plot.png"))[140:]
    assert all((below_the_legend == ink).all(2).any() for ink in trade_off_plot.INKS)
    assert fsm(*BOTH, "--json").lines[0]["before"] == strictness
    assert fsm("calibrate", "--reset").out.endswith("has the default strictness, 0.5.\n")
    assert Recognizer.open(PROFILE).strictness == 0.5


def test_a_dry_run_and_a_needless_reset_write_nothing(fsm):
    before = PROFILE.read_bytes()
    assert fsm(*BOTH, "--dry-run").out.endswith("Nothing was saved.\n")
    assert fsm("calibrate", "--reset", "--json").lines == [{"strictness": 0.5}]
    assert PROFILE.read_bytes() == before


def test_with_no_strangers_each_object_is_asked_of_the_others(fsm):
    before = index_of(PROFILE)
    outcome = fsm("calibrate", "new", "--json")
    (result,) = outcome.lines
    assert (outcome.status, result["strangers"], "stands in as a stranger" in outcome.err) == (0, 24, True)
    assert index_of(PROFILE) == before | {"calibration": {"strictness": result["strictness"], "model": "tiny"}}
    matches = []
    for name in NAMES:
        rest = Recognizer.open(PROFILE)
        rest.forget(name)
        answers = [rest.predict(path) for path in Path("new", name).iterdir()]
        matches += [answer.objects[answer.best].match for answer in answers]
    for row in result["table"]:
        assert row["false_alarms"]["percent"] == pytest.approx(100 * np.mean(np.array(matches) >= row["strictness"]))


def test_one_object_needs_strangers(fsm):
    fsm("forget", "mug")
    fsm("forget", "hat")
    write("new/keys", pictures(0, 12, start=100))
    assert "give --strangers a folder with at least 19 photos" in fsm("calibrate", "new").err
    assert fsm(*BOTH).status == 0


def test_taught_repeated_and_unreadable_photos_are_left_out_and_named(fsm):
    write_video(Path("new/hat/taught.mp4"), pictures(2, 4, start=200), rate=2)
    write_video(Path("new/hat/new.mp4"), pictures(2, 4, start=300), rate=2)
    assert fsm("teach", "new/hat/taught.mp4", "--name", "hat").status == 0
    assert fsm("teach", "others/0.png", "--none").status == 0
    shutil.copy("things/keys/0.png", "new/keys/taught.png")
    Image.open("things/mug/0.png").resize((192, 144)).save("new/mug/taught.jpg", quality=85)
    shutil.copy("new/keys/0.png", "new/keys/again.png")
    shutil.copy("new/keys/0.png", "others/keys.png")
    Path("new/mug/empty.jpg").touch()
    outcome = fsm(*BOTH, "--json")
    (result,) = outcome.lines
    assert (outcome.status, result["photos"], result["strangers"]) == (0, 25, 23)
    assert {why: [Path(file).as_posix() for file in files] for why, files in result["left_out"].items()} == {
        "taught": ["new/hat/taught.mp4", "new/keys/taught.png", "new/mug/taught.jpg", "others/0.png"],
        "repeated": ["new/keys/again.png", "others/keys.png"],
        "unreadable": ["new/mug/empty.jpg"],
    }
    for words in ("left out 4 photos already taught", "left out 2 photos nearly the same", "empty.jpg"):
        assert words in outcome.err


def test_subfolders_are_matched_to_objects_whatever_their_case_and_others_are_never_strangers(fsm):
    Path("new/keys").rename("new/KEYS")
    Path("new/hat").rename("new/hats")
    Path("new/empty").mkdir()
    write("new/wallet", pictures(5, 2))
    write("others/Mug", pictures(1, 2, start=200))
    picture(0, 60).save("new/loose.png")
    outcome = fsm(*BOTH, "--json")
    assert (outcome.status, outcome.lines[0]["photos"], outcome.lines[0]["strangers"]) == (0, 16, 24)
    for words in (
        "KEYS for the object 'keys'",
        "did you mean 'hat'?",
        "empty has no photos",
        "give it as --strangers",
        "Mug out of the strangers",
        "1 photo in no object's subfolder",
        "no new photo of hat",
    ):
        assert words in outcome.err


def test_a_subfolder_that_could_be_either_of_two_objects_is_left_out(fsm):
    fsm("rename", "hat", "Keys")
    Path("new/hat").rename("new/KEYS ")
    assert fsm(*BOTH, "--json", "--dry-run").lines[0]["photos"] == 16


@pytest.mark.parametrize(("folder", "strangers"), [("new", "new/others"), ("others/new", "others")])
def test_either_folder_may_lie_inside_the_other(fsm, folder, strangers):
    Path("others").rename(strangers) if folder == "new" else Path("new").rename(folder)
    outcome = fsm("calibrate", folder, "--strangers", strangers, "--json")
    assert (outcome.err, outcome.lines[0]["photos"], outcome.lines[0]["strangers"]) == ("", 24, 24)


MISTAKES = {
    "new --strangers others --false-alarms 0,5": "others needs at least 199 strangers, and has 24: add 175 more",
    "new --strangers others --false-alarms 1": "enough for --false-alarms 4",
    "new --false-alarms 1": "new needs at least 99 new photos of taught objects, and has 24: add 75 more",
    "things --strangers others": "things needs at least 10 new photos of taught objects, and has 0",
    "new --strangers empty": "empty needs at least 19 strangers, and has 0",
    "new --strangers new": "given as the strangers too",
    "new --strangers new/keys": "is a taught object's subfolder",
    "new --strangers nowhere": "there is no folder nowhere",
    "new --strangers keys.png": "keys.png is not a folder",
    "nowhere": "there is no folder nowhere",
    "new/keys": "one subfolder of photos for each object",
    "new --plot plot.pdf": "must end in .png",
    "new --plot new/keys/0.png": "would overwrite one of the photos",
    "new --model nowhere": "there is no model nowhere",
    "new --false-alarms many": "--false-alarms is 'many'",
    "new --reset": "--reset measures nothing",
    "": "give a FOLDER",
}


def test_each_mistake_says_what_is_needed_and_changes_nothing(fsm):
    Path("empty").mkdir()
    before = rewrite(PROFILE, lambda index: index.update(state=None)).read_bytes()  # not even by relearning
    for arguments, remedy in MISTAKES.items():
        status, out, err = fsm("calibrate", *arguments.split())
        assert (status, out) == (1, ""), arguments
        assert remedy in err
    assert PROFILE.read_bytes() == before
    assert "there is no profile" in fsm("calibrate", "--reset", options=("--profile", "gone.fsm")).err


def test_a_goal_that_cannot_be_met_shows_the_trade_off_and_changes_nothing(fsm):
    before = PROFILE.read_bytes()
    for old, new in (("keys", "was keys"), ("mug", "keys"), ("hat", "mug"), ("was keys", "hat")):
        Path("new", old).rename(Path("new", new))
    outcome = fsm(*BOTH, "--plot", "plot.png")
    assert (outcome.status, "wrongly named" in outcome.out, Path("plot.png").exists()) == (1, True, True)
    assert "no strictness names any of your photos" in outcome.err
    assert "check the subfolders' names" in outcome.err
    assert fsm(*BOTH, "--json").lines[0]["strictness"] is None
    assert PROFILE.read_bytes() == before


def test_strangers_that_show_an_object_are_pointed_out(fsm):
    write("others/slipped", [image for kind in range(3) for image in pictures(kind, 12, start=400)])
    assert re.search(r"strangers that match best are others.slipped", fsm(*BOTH, "--false-alarms", 2).err)


def test_another_model_is_announced_once_and_kept(fsm, bundle_copy):
    edit_manifest(bundle_copy, lambda manifest: manifest["model"].update(name="other"))
    outcome = fsm("calibrate", "new", "--model", bundle_copy, "--json")
    assert outcome.err.count("was taught with the model") == 1
    assert index_of(PROFILE)["model"]["name"] == index_of(PROFILE)["calibration"]["model"] == "other"
    assert Recognizer.open(PROFILE).strictness == outcome.lines[0]["strictness"]


@pytest.mark.slow
def test_it_needs_nothing_that_only_training_installs():
    arguments = [*BOTH, "--json", "--plot", "plot.png", "--profile", PROFILE]
    command = [sys.executable, "-X", "importtime", "-m", "fewshot_mobile", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch", "timm", "onnx", "matplotlib", "scipy", "sklearn"}
    assert json.loads(done.stdout)["stored"]


@pytest.mark.slow
def test_the_guide(monkeypatch):
    monkeypatch.setenv("FSM_PROFILE", str(PROFILE.absolute()))
    Path("new").rename("new-photos")
    Path("others").rename("other-things")
    printed = run_page(ROOT / "docs/guides/calibrate.md", Path.cwd())
    assert "<- chosen" in printed
    assert printed.endswith("0.7\n")
