import re

import pytest
from PIL import Image

from fewshot_mobile import Recognizer
from fewshot_mobile.runtime.profile.editing import Profile
from tests.conftest import ROOT
from tests.guides import run_page
from tests.runtime.pictures import picture, pictures, write_folder, write_video

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """What the guides take a reader to have."""
    monkeypatch.setenv("FSM_HOME", str(tmp_path / "home"))
    write_folder(tmp_path / "my-things", ["keys", "mug"], count=5)
    picture(0, 50).save(tmp_path / "table.jpg", quality=95)
    picture(2, 50).save(tmp_path / "wallet.jpg", quality=95)
    write_video(tmp_path / "wallet.mov", pictures(2, 8), rate=4, form="mov")
    write_folder(tmp_path / "unsorted", ["some"], count=2)
    (tmp_path / "empty-rooms").mkdir()
    picture(None).save(tmp_path / "empty-rooms/hall.png")
    return tmp_path


def test_the_guide_to_teaching(folder, tiny_bundle, tiny_model):
    stand_ins = {
        "fsm teach my-things/\n": f"fsm teach my-things/ --model '{tiny_bundle}'\n",
        "--refine": f"--refine --model '{tiny_model}'",
        '"things.fsm"': f'"things.fsm", {str(tiny_bundle)!r}',
    }
    printed = run_page(ROOT / "docs/guides/teach.md", folder, stand_ins)
    assert re.search(r"^table\.jpg: keys \(match [01]\.\d\d\)$", printed, re.MULTILINE)
    one_answer, list_of_answers = printed.splitlines()[-2:]
    assert one_answer.startswith("keys ")
    assert list_of_answers == "['keys', 'wallet']"
    assert Image.open(folder / "answers.png").width > 400
    for profile in ("recovered.fsm", "things.fsm"):
        assert Profile.open(folder / profile).counts() == {"keys": 5, "mug": 5}

    # The guide has exported the gradient graph, so this is where real steps are cheap to take.
    stages = []
    recognizer = Recognizer.open(progress=lambda *step: stages.append(step))
    recognizer.teach("twin mug", pictures(1, 5, start=20))
    assert recognizer.predict(picture(0, 50)).best == "keys"
    assert ("Refining", 25, 25) in stages
