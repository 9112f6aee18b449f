import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageFont

from fewshot_mobile.cli import drawing
from fewshot_mobile.support import lettering
from tests.runtime.commands import PROFILE
from tests.runtime.pictures import picture, write_video
from tests.runtime.profiles import entries_of, flip_byte_of, index_of


def test_predict_prints_the_contracts_line_for_each_photo_and_goes_on_past_an_unreadable_one(fsm, taught):
    before = PROFILE.read_bytes()
    outcome = fsm("predict", "./keys.png", "gone.jpg", "mug.png", "--json")
    keys, gone, mug = outcome.lines
    assert (outcome.status, outcome.err) == (1, "")
    assert list(keys) == ["file", "label", "best", "scores", "box", "objects", "reason"]
    assert (keys["file"], keys["label"], mug["label"]) == ("./keys.png", "keys", "mug")
    assert keys["reason"] is None
    assert keys["objects"]["keys"] == {"match": pytest.approx(0.75, abs=0.25), "box": keys["box"]}
    assert gone == {"file": "gone.jpg", "error": "cannot read gone.jpg: No such file or directory"}
    assert fsm("predict", "mug.png", "--json").lines == [mug]
    assert PROFILE.read_bytes() == before


def test_predict_answers_in_words_and_takes_folders(fsm, taught):
    assert fsm("predict", "keys.png").out.startswith("keys.png: keys (match ")
    assert fsm("predict", "keys.png", "--strictness", 1).out.startswith("keys.png: none of these (nearest is keys, ")
    assert [line["best"] for line in fsm("predict", "things/mug", "--json").lines] == ["mug"] * 5


def test_predict_says_why_it_gives_no_name(fsm, taught, monkeypatch):
    Image.new("RGB", (80, 80), (9, 9, 9)).save("dark.png")
    picture(0, 50).filter(ImageFilter.GaussianBlur(3)).save("blurred.png")
    picture(2, 50).save("hat.png")
    shutil.copytree("things/hat", "things/cap")
    assert fsm("teach", "things").status == fsm("teach", "mug.png", "--none").status == 0
    expected = {
        "dark.png": ("dark", "too dark to tell"),
        "blurred.png": ("blurred", "too blurred to tell"),
        "mug.png": ("vetoed", "none of these, like a photo taught with --none"),
        "hat.png": ("ambiguous", "unsure between cap and hat"),
        "keys.png": ("unfamiliar", "none of these"),
    }
    drawn = []
    monkeypatch.setattr(drawing, "_write", lambda draw, y, text, *style: drawn.append(text))
    for file, (reason, words) in expected.items():
        assert fsm("predict", file, "--strictness", 1, "--json").lines[0]["reason"] == reason
        assert fsm("predict", file, "--strictness", 1, "--show", "out.png").out.startswith(f"{file}: {words} (nearest")
        assert drawn[-2] == words


def test_show_draws_a_box_where_the_answer_puts_it_and_none_on_an_unnamed_photo(fsm, taught):
    def inked(*options):
        (answer,) = fsm("predict", "keys.png", "--json", "--show", "out.png", *options).lines
        return answer, np.argwhere((np.asarray(Image.open("out.png"))[: drawing.TILE + 8] == drawing._NAMED).all(2))

    answer, ink = inked()
    x, y, width, height = np.array(answer["box"]) * drawing.TILE / 96
    corner = np.array([8 + (drawing.TILE - drawing.TILE * 72 / 96) / 2 + y, 8 + x])
    np.testing.assert_allclose([ink.min(0), ink.max(0)], [corner, corner + np.array([height, width])], atol=2)
    assert len(inked("--strictness", 1)[1]) == 0


def test_objects_are_added_to_listed_renamed_and_forgotten(fsm, taught):
    assert "keys: 1 new photo\n" in fsm("teach", "keys.png", "--name", " keys ").out
    assert fsm("teach", "mug.png", "--none").status == 0
    assert fsm("rename", "hat", "cap").out == "Renamed hat to cap.\n"
    assert fsm("objects").out == "cap: 5 photos\nkeys: 6 photos\nmug: 5 photos\n(none of these): 1 photo\n"
    assert fsm("forget", "keys", "--photo", "keys.png").out == "Forgot 1 photo of keys.\n"
    assert fsm("forget", "--none").status == fsm("forget", "cap").status == 0
    assert fsm("objects", "--json").lines == [{"keys": 5, "mug": 5}]
    assert index_of(PROFILE)["state"]["objects"] == [each["id"] for each in index_of(PROFILE)["objects"]]
    assert fsm("forget", "keys").status == fsm("forget", "mug").status == 0
    assert (fsm("objects", "--json").lines, list(entries_of(PROFILE))) == ([{}], ["index.json"])
    assert "nothing is taught" in fsm("predict", "keys.png").err


def test_warnings_go_to_standard_error(fsm, taught):
    Image.new("RGB", (80, 80), (9, 9, 9)).save("night.png")
    outcome = fsm("teach", "night.png", "--name", "keys")
    assert (outcome.status, "night" in outcome.out) == (0, False)
    assert "warning: night.png is dark" in outcome.err


MISTAKES = {
    "teach nowhere": "there is no file or folder 'nowhere'",
    "teach keys.png": "say what they show with --name",
    "teach things/keys": "teach the folder as one object with --name",
    "teach keys.png --name a --none": "--name and --none",
    "teach things --model nowhere": "there is no model nowhere",
    "teach things --model things": "things is not a model or a bundle",
    "teach things --refine": "export it again with --fine-tuning",
    "teach things.fsm --name a": "cannot read things.fsm: it is not a JPEG",
    "predict keys.png --strictness 80": "--strictness is 80",
    "predict keys.png --show out.txt": "must end in .png",
    "predict keys.png --show keys.png": "would overwrite one of the photos",
    "predict keys.png --show nowhere/out.png": "folder that does not exist",
    "forget": "give either the NAME",
    "forget Keys": "did you mean 'keys'",
    "forget keys --model nowhere": "there is no model nowhere",
    "rename keys mug": "already has an object 'mug'",
}


def test_each_mistake_gives_one_line_and_changes_nothing(fsm, taught):
    before = PROFILE.read_bytes()
    for command, remedy in MISTAKES.items():
        status, out, err = fsm(*command.split())
        assert (status, out, err.count("\n")) == (1, "", 1), command
        assert err.startswith("error: ")
        assert remedy in err
    assert PROFILE.read_bytes() == before


def test_a_missing_profile_is_named_and_not_made(fsm):
    for command in ("predict keys.png", "objects", "forget keys", "rename a b", "recover"):
        status, _, err = fsm(*command.split())
        assert (status, "there is no profile" in err, "things.fsm" in err) == (1, True, True), command
    assert not PROFILE.exists()


def test_the_variable_names_the_profile_unless_the_option_does(fsm, taught, monkeypatch):
    monkeypatch.setenv("FSM_HOME", "home")
    assert fsm("objects", "--json", options=()).lines == [{}]
    monkeypatch.setenv("FSM_PROFILE", str(PROFILE))
    assert fsm("objects", "--json", options=()).lines == [{"hat": 5, "keys": 5, "mug": 5}]
    monkeypatch.setenv("FSM_PROFILE", "gone.fsm")
    assert "there is no profile" in fsm("objects", options=()).err
    assert fsm("objects").status == 0


def test_a_name_keeps_its_accents_only_in_a_font_that_has_them(monkeypatch):
    from matplotlib import font_manager  # It ships DejaVu Sans.

    own, wide = ImageFont.load_default(14), ImageFont.truetype(str(font_manager.findfont("DejaVu Sans")), 14)
    monkeypatch.setattr(lettering, "_fonts", lambda size: [own, wide])
    assert lettering._writable("keys", 14) == (own, "keys")
    assert lettering._writable("ключ é", 14) == (wide, "ключ é")
    assert lettering._writable("鍵", 14) == (own, "鍵")
    monkeypatch.setattr(lettering, "_fonts", lambda size: [own])
    assert lettering._writable("clé", 14) == (own, "cle")


def test_a_damaged_profile_is_never_overwritten_and_recovery_brings_it_back(fsm, taught):
    assert fsm("objects").status == 0
    flip_byte_of(PROFILE, entries_of(PROFILE)[index_of(PROFILE)["objects"][0]["photos"][0]["file"]])
    damaged = PROFILE.read_bytes()
    for command in ("objects", "teach keys.png --name keys", "forget mug", "rename mug cup"):
        status, _, err = fsm(*command.split())
        assert (status, "fsm recover" in err) == (1, True), command
    assert fsm("recover").err == "warning: lost 1 photo of hat\n"
    assert PROFILE.read_bytes() == damaged
    Path("things-recovered.fsm").replace(PROFILE)
    assert fsm("predict", "mug.png", "--json").lines[0]["label"] == "mug"
    assert index_of(PROFILE)["state"], "what was relearned is kept for the next run"


def test_forgetting_needs_no_working_model(fsm, bundle_copy):
    fsm("teach", "things", "--model", bundle_copy)
    (bundle_copy / "trunk.onnx").unlink()
    outcome = fsm("forget", "keys")
    assert (outcome.status, "trunk.onnx is missing" in outcome.err) == (0, True)
    assert (b"keys" in PROFILE.read_bytes(), index_of(PROFILE)["state"]) == (False, None)


def test_trying_another_model_is_announced_and_leaves_the_profile_alone(fsm, taught, bundle_copy):
    before = PROFILE.read_bytes()
    outcome = fsm("predict", "keys.png", "--model", bundle_copy)
    assert (outcome.status, "was taught with the model" in outcome.err, PROFILE.read_bytes()) == (0, True, before)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such file names")
def test_names_and_file_names_stay_text_in_the_terminal(fsm, taught):
    fsm("rename", "keys", "[red]<b>\u202ekeys")
    assert "[red]<b>\\u202ekeys: 5 photos" in fsm("objects").out
    Path("things/mug/\x1b[2J.png").touch()
    for command in ("teach things", "teach things --skip-unreadable", "predict things/mug"):
        _, out, err = fsm(*command.split())
        assert ("\x1b" in out + err, "\\x1b[2J.png" in err) == (False, True), command


@pytest.mark.slow
def test_a_new_process_with_an_ascii_console_gives_the_same_names_and_scores_and_imports_no_torch(fresh, tmp_path):
    recognizer = fresh(["2", "10", "cle\u0301"])
    recognizer.save()
    picture(2, 50).save(tmp_path / "a.png")

    def run(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "fewshot_mobile", *arguments, "--profile", recognizer.path]
        environment = os.environ | {"PYTHONIOENCODING": "ascii"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
        imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
        assert "onnxruntime" in imported
        assert not imported & {"torch", "timm", "onnx", "av", "pi_heif", "rich"}
        return done.stdout

    assert json.loads(run("predict", "a.png", "--json"))["scores"] == recognizer.predict(picture(2, 50)).scores
    assert run("teach", "a.png", "--name", "cl\u00e9").startswith("cl\\xe9: 1 new photo")
    assert fresh().objects == {"10": 3, "2": 3, "cl\u00e9": 4}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids such a name")
def test_a_line_break_or_an_escape_in_a_files_name_is_shown_as_text(fsm, taught):
    name = "a\nerror: \x1b[2J\u202e.png"
    Path("things/keys", name).write_bytes(b"no photo")
    for command, lines in (("teach", 2), ("predict", 1)):
        shown = fsm(command, "things").err
        assert len(shown.splitlines()) == lines
        assert "a\\nerror: \\x1b[2J\\u202e.png" in shown


def test_a_picture_that_cannot_be_written_is_named_and_the_earlier_one_stays(fsm, taught, monkeypatch):
    assert fsm("predict", "keys.png", "--show", "out.png").status == 0
    earlier = Path("out.png").read_bytes()
    assert Path("out.png").stat().st_mode == Path("keys.png").stat().st_mode

    def fill_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_disk)
    outcome = fsm("predict", "mug.png", "--show", "out.png")
    assert (outcome.status, outcome.err) == (1, "error: cannot write out.png: No space left on device\n")
    assert Path("out.png").read_bytes() == earlier
    assert not list(Path().glob(".out.png*"))


def test_a_videos_answer_gives_the_time_of_its_sharpest_frame(fsm, taught):
    frames = [picture(1, 50).filter(ImageFilter.GaussianBlur(0 if number == 7 else 4)) for number in range(10)]
    write_video("mug.mp4", frames, rate=5)
    assert fsm("predict", "mug.mp4", "--json").lines[0]["seconds"] == 1.4
    assert fsm("predict", "mug.mp4").out.endswith(" at 1.4 s\n")
